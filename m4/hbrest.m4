# HBR_MISSING(WHAT, DEBIAN-PACKAGE): stop, naming the package to install.
AC_DEFUN([HBR_MISSING],
    [AC_MSG_ERROR([$1 was not found; on Debian or Ubuntu install the package $2])])

# HBR_REQUIRE(PREFIX, MODULE, DEBIAN-PACKAGE): a dependency that pkg-config knows.
AC_DEFUN([HBR_REQUIRE], [PKG_CHECK_MODULES([$1], [$2], [], [HBR_MISSING([$2], [$3])])])

# HBR_WARNINGS: sets WARN_CFLAGS to warnings that both gcc and clang know.
AC_DEFUN([HBR_WARNINGS], [
    WARN_CFLAGS="-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla"
    WARN_CFLAGS="$WARN_CFLAGS -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wcast-qual"
    AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
    AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])
    AC_SUBST([WARN_CFLAGS])
])

# HBR_HIREDIS: the Redis backend, unless hiredis is missing or unwanted.
AC_DEFUN([HBR_HIREDIS], [
    AC_ARG_WITH([hiredis],
        [AS_HELP_STRING([--with-hiredis], [build the Redis backend @<:@default: if found@:>@])],
        [], [with_hiredis=check])
    HIREDIS_MODULES=
    AS_IF([test "$with_hiredis" != no], [
        PKG_CHECK_EXISTS([hiredis >= 0.14], [HIREDIS_MODULES=hiredis],
            [AS_IF([test "$with_hiredis" = yes], [HBR_MISSING([hiredis], [libhiredis-dev])])])])
    AS_IF([test -n "$HIREDIS_MODULES"], [
        PKG_CHECK_MODULES([HIREDIS], [$HIREDIS_MODULES])
        # Its headers do not pass our warnings.
        HIREDIS_CFLAGS=`$PKG_CONFIG --cflags-only-I $HIREDIS_MODULES | sed 's/^-I/-isystem/; s/ -I/ -isystem/g'`])
    AC_MSG_NOTICE([Redis backend: ${HIREDIS_MODULES:-none}])
    AM_CONDITIONAL([HAVE_HIREDIS], [test -n "$HIREDIS_MODULES"])
])
