ACLOCAL_AMFLAGS = -I build-aux/m4
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src
AM_CFLAGS = -std=c11 -Wall -Wextra -fvisibility=hidden -fasynchronous-unwind-tables -fno-plt \
	-fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = README README.md docs scripts tests src/libgcstress.map

include_HEADERS = src/gcstress.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = gcstress.pc

# What the library, the command and the unit tests share. It defines no malloc.
noinst_LTLIBRARIES = libinternal.la
libinternal_la_SOURCES = \
	src/core/options.c src/core/options.def src/core/options.h \
	src/core/quantity.c src/core/quantity.h \
	src/core/site_list.c src/core/site_list.h \
	src/platform/compiler.h \
	src/platform/pages.c src/platform/pages.h \
	src/platform/text.c src/platform/text.h

lib_LTLIBRARIES = libgcstress.la
libgcstress_la_SOURCES = \
	src/preload.c \
	src/collectors/collector.h src/collectors/collectors.def
libgcstress_la_LIBADD = libinternal.la
# The unwinder is a private copy, so that the library needs only libc and replaces nobody's.
libgcstress_la_LDFLAGS = -avoid-version -no-undefined -Wc,-static-libgcc \
	-Wl,--version-script=$(srcdir)/src/libgcstress.map \
	-Wl,-z,now,-z,relro,-z,nodelete,-z,noexecstack,-z,defs
EXTRA_libgcstress_la_DEPENDENCIES = src/libgcstress.map

include src/collectors/boehm/sources.am
include src/collectors/lua/sources.am
include src/collectors/node/sources.am
include src/collectors/python/sources.am
include src/collectors/r/sources.am
include src/collectors/ruby/sources.am
include src/heap/sources.am

if COMMAND
bin_PROGRAMS += gcstress
gcstress_SOURCES =
nodist_gcstress_SOURCES =
gcstress_CFLAGS = $(AM_CFLAGS) $(COMMAND_CFLAGS)
gcstress_LDADD = libinternal.la $(COMMAND_LIBS)
include src/cli/sources.am
include src/cli/heap/sources.am
include src/cli/hunt/sources.am
endif
