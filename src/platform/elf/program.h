/* What a program's file says about it, before the program is started.
 *
 * Nothing here allocates or takes a lock, and it needs under 1 KiB of stack, so a child of vfork
 * may call it. It may change errno. */
#ifndef GCSTRESS_PLATFORM_ELF_PROGRAM_H
#define GCSTRESS_PLATFORM_ELF_PROGRAM_H

enum program_trait {
    PROGRAM_STATIC = 1 << 0, /* it names no dynamic loader */
    PROGRAM_MUSL = 1 << 1,   /* its dynamic loader is musl's */
    PROGRAM_GO = 1 << 2,     /* Go's linker made it */
};

/* The kernel's limit on the first line of a script. */
enum { FIRST_LINE_SIZE = 256 };

/* The file that the kernel loads for a path: the path itself, or a script's interpreter, whose name
 * then lies in `line`. */
const char *program_behind(const char *path, char line[FIRST_LINE_SIZE]);

/* The traits of an ELF file of this machine's class, or of a script's interpreter. 0 for any other
 * file, and for one that cannot be read. */
unsigned program_traits(const char *path);

#endif
