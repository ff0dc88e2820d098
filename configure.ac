AC_PREREQ([2.69])
AC_INIT([libhbrest], [0.1.0])
AC_CONFIG_SRCDIR([include/hbrest/hbrest.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects -Wall -Wno-override])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AM_PROG_AR
LT_INIT
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [HBR_MISSING([pkg-config], [pkgconf])])
PKG_INSTALLDIR

HBR_REQUIRE([CURL], [libcurl >= 7.87], [libcurl4-openssl-dev])
HBR_REQUIRE([JANSSON], [jansson >= 2.11], [libjansson-dev])
HBR_REQUIRE([EDIT], [libedit], [libedit-dev])
AC_CHECK_HEADER([b64/cencode.h], [], [HBR_MISSING([libb64], [libb64-dev])], [#include <stddef.h>])
AC_CHECK_LIB([b64], [base64_encode_block], [:], [HBR_MISSING([libb64], [libb64-dev])])
HBR_HIREDIS

PKG_CHECK_MODULES([CHECK], [check >= 0.15], [],
    [AC_MSG_NOTICE([make check needs more packages; scripts/install-deps check installs them])])

AM_CONDITIONAL([HAVE_REDIS_8], [redis-server --version 2>/dev/null | grep -qE 'v=(8|9|1@<:@0-9@:>@)\.'])

HBR_WARNINGS

AC_CONFIG_FILES([Makefile lib/hbrest.pc])
AC_OUTPUT
