#include "platform/elf/program.h"

#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's limit on scripts that interpret scripts. */
enum { INTERPRETER_LIMIT = 4 };

/* The type of the note that holds a Go build id, in every version since 1.5. */
enum { NT_GO_BUILD_ID = 4 };

/* Unlike libc's functions, the bare system calls are not cancellation points. */
static size_t read_at(int file, void *buffer, size_t size, uint64_t offset)
{
    long length = syscall(SYS_pread64, file, buffer, size, offset);

    return length < 0 ? 0 : (size_t)length;
}

static bool names_musl(int file, const ElfW(Phdr) *segment)
{
    char loader[FIRST_LINE_SIZE];
    size_t size = segment->p_filesz < sizeof loader ? segment->p_filesz : sizeof loader - 1;

    loader[read_at(file, loader, size, segment->p_offset)] = '\0';
    return strstr(loader, "/ld-musl-") != NULL;
}

static bool has_go_note(int file, const ElfW(Phdr) *segment)
{
    uint64_t padding = segment->p_align == 8 ? 7 : 3;
    struct {
        ElfW(Nhdr) header;
        char name[4];
    } note;

    for (uint64_t at = 0; at + sizeof note <= segment->p_filesz;) {
        if (read_at(file, &note, sizeof note, segment->p_offset + at) < sizeof note)
            break;
        if (note.header.n_type == NT_GO_BUILD_ID && memcmp(note.name, "Go", sizeof "Go") == 0)
            return true;
        at = (at + sizeof note.header + note.header.n_namesz + padding) & ~padding;
        at = (at + note.header.n_descsz + padding) & ~padding;
    }
    return false;
}

static unsigned elf_traits(int file)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    unsigned traits = PROGRAM_STATIC;

    if (read_at(file, &header, sizeof header, 0) < sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof segment)
        return 0;
    for (size_t i = 0; i < header.e_phnum; i++) {
        if (read_at(file, &segment, sizeof segment, header.e_phoff + i * sizeof segment) <
            sizeof segment)
            return 0;
        if (segment.p_type == PT_INTERP)
            traits = (traits & PROGRAM_GO) | (names_musl(file, &segment) ? PROGRAM_MUSL : 0);
        if (segment.p_type == PT_NOTE && has_go_note(file, &segment))
            traits |= PROGRAM_GO;
    }
    return traits;
}

static int open_program(const char *path)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

const char *program_behind(const char *path, char line[FIRST_LINE_SIZE])
{
    for (int scripts = 0, file; scripts < INTERPRETER_LIMIT && (file = open_program(path)) >= 0;
         scripts++) {
        char start[2];
        bool is_script = read_at(file, start, 2, 0) == 2 && memcmp(start, "#!", 2) == 0;

        if (is_script)
            line[read_at(file, line, FIRST_LINE_SIZE - 1, 2)] = '\0';
        syscall(SYS_close, file);
        if (!is_script)
            break;

        char *interpreter = line + strspn(line, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        path = interpreter;
    }
    return path;
}

unsigned program_traits(const char *path)
{
    char line[FIRST_LINE_SIZE];
    int file = open_program(program_behind(path, line));

    if (file < 0)
        return 0;

    unsigned traits = elf_traits(file);
    syscall(SYS_close, file);
    return traits;
}
