ACLOCAL_AMFLAGS = -I build-aux/m4
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src
AM_CFLAGS = -std=c11 -Wall -Wextra -fvisibility=hidden -fasynchronous-unwind-tables -fno-plt \
	-fsemantic-interposition \
	-fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free

noinst_PROGRAMS =
check_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = README README.md docs packaging scripts tests src/libgcstress.map

include_HEADERS = src/gcstress.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = gcstress.pc
dist_man3_MANS = docs/gcstress.3

# What the library, the command and the unit tests share. It defines no malloc.
noinst_LTLIBRARIES = libinternal.la
libinternal_la_SOURCES = \
	src/core/callback.c src/core/callback.h \
	src/core/clock.c src/core/clock.h \
	src/core/options.c src/core/options.def src/core/options.h \
	src/core/patterns.c src/core/patterns.h \
	src/core/quantity.c src/core/quantity.h \
	src/core/site_list.c src/core/site_list.h \
	src/core/spelling.c src/core/spelling.h \
	src/platform/compiler.h \
	src/platform/elf/program.c src/platform/elf/program.h \
	src/platform/fence.c \
	src/platform/lock.c src/platform/lock.h \
	src/platform/map.c src/platform/map.h \
	src/platform/pages.c src/platform/pages.h \
	src/platform/process.c src/platform/process.h \
	src/platform/text.c src/platform/text.h
EXTRA_libinternal_la_DEPENDENCIES = Makefile

noinst_LTLIBRARIES += libgcstress.la
libgcstress_la_SOURCES = \
	src/preload.c \
	src/interpose/allocation.h \
	src/interpose/exit.c \
	src/interpose/child_environment.c src/interpose/child_environment.h \
	src/interpose/exec.c \
	src/interpose/hooks.h \
	src/interpose/dlopen.c \
	src/interpose/malloc.c \
	src/interpose/optional.c \
	src/interpose/thread_names.c \
	src/interpose/operators.c src/interpose/operators.def \
	src/interpose/shortcut.c \
	src/collectors/borrowing.c src/collectors/borrowing.h \
	src/collectors/collector.c src/collectors/collector.h \
	src/collectors/collectors.def \
	src/collectors/extension_calls.c src/collectors/extension_calls.h \
	src/collectors/named_callback.c \
	src/collectors/none.c \
	src/collectors/purge.c \
	src/collectors/selection.c src/collectors/selection.h \
	src/collectors/summary.c \
	src/core/charge.c src/core/charge.h \
	src/core/debugger.c src/core/debugger.h \
	src/core/extensions.c src/core/extensions.h \
	src/core/hold.c src/core/hold.h \
	src/core/host.h \
	src/core/interface.c \
	src/core/point.c src/core/point.h \
	src/core/schedule.c src/core/schedule.h \
	src/core/site.c src/core/site.h \
	src/core/script_folder.c src/core/script_folder.h \
	src/core/test.c src/core/test.h \
	src/core/task.c src/core/task.h \
	src/core/thread.c src/core/thread.h \
	src/core/visit.c src/core/visit.h \
	src/allocator/backing.c src/allocator/backing.h \
	src/allocator/purge.c src/allocator/purge.h \
	src/allocator/ranges.c src/allocator/ranges.h \
	src/journal/events.c src/journal/events.h \
	src/journal/file.c src/journal/file.h \
	src/journal/format.h \
	src/journal/hold.h \
	src/journal/launches.c src/journal/launches.h \
	src/journal/modules.c src/journal/modules.h \
	src/journal/unforced.def \
	src/journal/variables.h \
	src/journal/writer.c src/journal/writer.h \
	src/platform/elf/direct_calls.c \
	src/platform/elf/dynamic.c src/platform/elf/dynamic.h \
	src/platform/elf/hook.c src/platform/elf/hook.h \
	src/platform/elf/module.c src/platform/elf/module.h \
	src/platform/elf/own_imports.c \
	src/platform/elf/symbol.c \
	src/platform/elf/thunk.c src/platform/elf/thunk.h \
	src/platform/message.c src/platform/message.h \
	src/platform/stack/caller.c \
	src/platform/stack/stack.c src/platform/stack/stack.h \
	src/platform/stack/unwind_rule.c src/platform/stack/unwind_rule.h \
	src/platform/threads.c src/platform/threads.h \
	src/platform/world/helper.c src/platform/world/helper.h \
	src/platform/world/mappings.c \
	src/platform/world/thread_stacks.c src/platform/world/thread_stacks.h \
	src/platform/world/world.c src/platform/world/world.h
libgcstress_la_LIBADD = libinternal.la
# The unwinder is a private copy, so that the library needs only libc and replaces nobody's.
# Any -rpath makes libtool build a shared library; the folder is not recorded in it.
libgcstress_la_LDFLAGS = -rpath /nowhere -avoid-version -no-undefined -Wc,-static-libgcc \
	-Wl,--version-script=$(srcdir)/src/libgcstress.map \
	-Wl,-z,now,-z,relro,-z,nodelete,-z,noexecstack,-z,defs
EXTRA_libgcstress_la_DEPENDENCIES = src/libgcstress.map

include src/collectors/boehm/sources.am
include src/collectors/lua/sources.am
include src/collectors/node/sources.am
include src/collectors/python/sources.am
include src/collectors/r/sources.am
include src/collectors/ruby/sources.am
include src/evidence/sources.am
include src/heap/sources.am
include src/runners/sources.am
include src/platform/arch/sources.am

if COMMAND
noinst_PROGRAMS += gcstress
gcstress_SOURCES =
nodist_gcstress_SOURCES =
gcstress_CFLAGS = $(AM_CFLAGS) $(COMMAND_CFLAGS)
# The demangler is linked by its file name, which needs no C++ compiler.
gcstress_LDADD = libsearch.a libinternal.la $(COMMAND_LIBS) -l:libstdc++.so.6
include src/cli/sources.am
include src/cli/heap/sources.am
include src/cli/hunt/sources.am
include src/cli/hunt/diagnose/sources.am
endif

# These two are installed without libtool, which would split a folder's name at a space.
install-exec-local: $(noinst_LTLIBRARIES) $(noinst_PROGRAMS)
	$(MKDIR_P) "$(DESTDIR)$(libdir)"
	$(INSTALL_PROGRAM) .libs/libgcstress.so "$(DESTDIR)$(libdir)/libgcstress.so"
if COMMAND
	$(MKDIR_P) "$(DESTDIR)$(bindir)"
	$(INSTALL_PROGRAM) gcstress "$(DESTDIR)$(bindir)/gcstress"
endif

uninstall-local:
	rm -f "$(DESTDIR)$(libdir)/libgcstress.so"
if COMMAND
	rm -f "$(DESTDIR)$(bindir)/gcstress"
endif

include tests/sources.am
