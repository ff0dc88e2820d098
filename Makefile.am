ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -include config.h -I$(top_srcdir)/include -I$(top_srcdir)/lib -I$(top_srcdir)/test \
	$(CURL_CFLAGS) $(JANSSON_CFLAGS) $(HIREDIS_CFLAGS) $(CHECK_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden $(WARN_CFLAGS)

# Each area's Makemodule.am adds to these.
bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
hbrestincludedir = $(includedir)/hbrest
hbrestinclude_HEADERS = include/hbrest/hbrest.h
EXTRA_DIST = .ci .clang-format .clang-tidy scripts lib/libhbrest.map
CLEANFILES =

# Test programs by what they need: nothing, a gateway at HBREST_URL, or servers that they start.
# THREAD_TESTS names those among them that also run under ThreadSanitizer.
UNIT_TESTS =
GATEWAY_TESTS =
SYSTEM_TESTS =
THREAD_TESTS =
TESTS = $(UNIT_TESTS) $(GATEWAY_TESTS) $(SYSTEM_TESTS)
check_PROGRAMS += $(UNIT_TESTS) $(GATEWAY_TESTS) $(SYSTEM_TESTS)

# The programs that scripts/check also runs on the latest libcurl and Redis.
LATEST_TESTS = test/cache/api/test_conformance test/http/test_credentials test/http/test_fork \
	test/http/test_embedding test/http/test_kerberos test/http/test_options test/http/test_proxies \
	test/http/test_replies test/cache/redis/test_backend test/cache/redis/test_connection \
	test/cache/migrate/test_latest_redis

# Without a recent Redis on PATH, only the stage latest runs this one.
if HAVE_REDIS_8
TESTS += test/cache/migrate/test_latest_redis
endif

# The code is built once, as a convenience library that tests link to reach internal calls.
noinst_LTLIBRARIES = lib/libcore.la
lib_libcore_la_SOURCES =
lib_libcore_la_LIBADD = $(CURL_LIBS) $(JANSSON_LIBS) $(HIREDIS_LIBS) -lb64 -lm

lib_LTLIBRARIES = lib/libhbrest.la
lib_libhbrest_la_SOURCES =
lib_libhbrest_la_LIBADD = lib/libcore.la
lib_libhbrest_la_LDFLAGS = -version-info 0:0:0 -no-undefined \
	-Wl,--version-script=$(top_srcdir)/lib/libhbrest.map
pkgconfig_DATA = lib/hbrest.pc

# What a test program links unless it says otherwise.
LDADD = test/support/libsupport.la lib/libcore.la $(CHECK_LIBS)

# Unless HBREST_HBASE_DIR names a local HBase, the tests get one for their duration.
HBASE_RUNNER = $(srcdir)/scripts/hbase run
check-TESTS:
	rm -f $(TEST_LOGS) $(TEST_LOGS:.log=.trs) $(TEST_SUITE_LOG)
	if test -z "$$HBREST_HBASE_DIR" && test -n '$(TESTS)'; then set -- $(HBASE_RUNNER); fi; \
	"$$@" $(MAKE) $(AM_MAKEFLAGS) $(TEST_SUITE_LOG)

include cli/Makemodule.am
include doc/Makemodule.am
include examples/Makemodule.am
include include/Makemodule.am
include lib/cache/api/Makemodule.am
include lib/cache/command/Makemodule.am
include lib/cache/core/Makemodule.am
include lib/cache/hbase/Makemodule.am
include lib/cache/hbase/format/Makemodule.am
include lib/cache/hbase/key/Makemodule.am
include lib/cache/hbase/keyspace/Makemodule.am
include lib/cache/hbase/setup/Makemodule.am
include lib/cache/hbase/sweep/Makemodule.am
include lib/cache/hbase/table/Makemodule.am
include lib/cache/migrate/Makemodule.am
include lib/cache/redis/Makemodule.am
include lib/client/admin/Makemodule.am
include lib/client/core/Makemodule.am
include lib/client/filter/Makemodule.am
include lib/client/row/Makemodule.am
include lib/client/scan/Makemodule.am
include lib/http/Makemodule.am
include lib/loop/Makemodule.am
include lib/net/Makemodule.am
include lib/util/Makemodule.am
include lib/wire/Makemodule.am
include test/bench/Makemodule.am
include test/cache/Makemodule.am
include test/cache/api/Makemodule.am
include test/cache/command/Makemodule.am
include test/cache/hbase/Makemodule.am
include test/cache/hbase/format/Makemodule.am
include test/cache/hbase/key/Makemodule.am
include test/cache/hbase/keyspace/Makemodule.am
include test/cache/hbase/setup/Makemodule.am
include test/cache/hbase/sweep/Makemodule.am
include test/cache/migrate/Makemodule.am
include test/cache/redis/Makemodule.am
include test/cli/Makemodule.am
include test/client/admin/Makemodule.am
include test/client/filter/Makemodule.am
include test/client/row/Makemodule.am
include test/client/scan/Makemodule.am
include test/examples/Makemodule.am
include test/faults/Makemodule.am
include test/fuzz/Makemodule.am
include test/http/Makemodule.am
include test/loop/Makemodule.am
include test/support/Makemodule.am
include test/util/Makemodule.am
include test/wire/Makemodule.am
