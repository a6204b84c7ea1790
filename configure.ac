AC_INIT([gcstress], [0.1.0])
AC_CONFIG_SRCDIR([src/preload.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([build-aux/m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host], [x86_64-*-linux-gnu | aarch64-*-linux-gnu], [],
    [AC_MSG_ERROR([gcstress runs on x86-64 and aarch64 Linux with glibc, and this is $host])])
AM_CONDITIONAL([AARCH64], [test "$host_cpu" = aarch64])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

AC_PROG_CC
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])
AM_PROG_AR
LT_INIT([disable-static pic-only])
PKG_PROG_PKG_CONFIG
AC_CHECK_FUNC([_dl_find_object], [], [AC_MSG_ERROR([gcstress needs glibc 2.35 or later])])

AC_ARG_ENABLE([command],
    [AS_HELP_STRING([--disable-command], [build only the library, which needs nothing but libc])],
    [], [enable_command=yes])
AS_IF([test "$enable_command" = yes], [
    PKG_CHECK_MODULES([COMMAND], [libdw libelf jansson libprotobuf-c libxml-2.0 zlib], [],
        [AC_MSG_ERROR([the command needs libdw, jansson, protobuf-c, libxml2 and zlib: $COMMAND_PKG_ERRORS
On Debian they are libdw-dev, libjansson-dev, libprotobuf-c-dev, libxml2-dev and zlib1g-dev.
Install them, or pass --disable-command to build only the library.])])
    AC_CHECK_PROGS([PROTOC_C], [protoc-c])
    AS_IF([test -z "$PROTOC_C"],
        [AC_MSG_ERROR([the command needs protoc-c, which on Debian is protobuf-c-compiler.
Install it, or pass --disable-command to build only the library.])])
])
AM_CONDITIONAL([COMMAND], [test "$enable_command" = yes])

have_check=no
AS_IF([test -n "$PKG_CONFIG"], [PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [:])])
AS_IF([test "$have_check" = no], [AC_MSG_NOTICE([Check is missing: unit tests will be skipped])])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
AC_CHECK_LIB([:libjemalloc.so.2], [mallocx], [:],
    [AC_MSG_NOTICE([jemalloc is missing: the tests that run on it will be skipped])])

AC_CONFIG_FILES([Makefile gcstress.pc:src/gcstress.pc.in])
AC_OUTPUT
