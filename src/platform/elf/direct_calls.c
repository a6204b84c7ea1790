#include "platform/elf/direct_calls.h"

#include "platform/pages.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/* x86-64: an opcode, then 32 bits of distance from the instruction's end. */
enum { CALL = 0xe8, JUMP = 0xe9, INSTRUCTION_BYTES = 5 };

static bool reaches(uintptr_t from, any_fn *to)
{
    intptr_t distance = (intptr_t)((uintptr_t)to - from);

    return distance == (int32_t)distance;
}

/* Nothing is decoded: other bytes would have to match all 40 bits of a call to pass for one. */
static size_t redirect(const struct hook *hooks, size_t count, unsigned char *code, size_t size)
{
    size_t redirected = 0;

    for (unsigned char *at = code; at + INSTRUCTION_BYTES <= code + size; at++) {
        uintptr_t end = (uintptr_t)at + INSTRUCTION_BYTES;
        int32_t distance;

        if (*at != CALL && *at != JUMP)
            continue;
        memcpy(&distance, at + 1, sizeof distance);
        for (const struct hook *hook = hooks; hook < hooks + count; hook++) {
            if (end + (uintptr_t)(intptr_t)distance == (uintptr_t)hook->original) {
                distance = (int32_t)((uintptr_t)hook->replacement - end);
                memcpy(at + 1, &distance, sizeof distance);
                at += sizeof distance;
                redirected++;
                break;
            }
        }
    }
    return redirected;
}

size_t direct_calls_redirect(const struct hook *hooks, size_t count, const struct module *module)
{
    size_t segment_count, redirected = 0;
    const ElfW(Phdr) *segments = module_segments(module, &segment_count);
    int saved = errno;

    for (const struct hook *hook = hooks; hook < hooks + count; hook++)
        if (!reaches(module->start, hook->replacement) || !reaches(module->end, hook->replacement))
            return 0;
    for (const ElfW(Phdr) *segment = segments; segment < segments + segment_count; segment++) {
        uintptr_t start = module->bias + segment->p_vaddr;
        void *page = (void *)page_start(start);
        size_t span = start % page_size() + segment->p_filesz;

        /* The code stays executable, since a policy might not let it become so again. */
        if (segment->p_type != PT_LOAD || segment->p_flags != (PF_R | PF_X) ||
            mprotect(page, span, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
            continue;
        redirected += redirect(hooks, count, (unsigned char *)start, segment->p_filesz);
        mprotect(page, span, PROT_READ | PROT_EXEC);
    }
    errno = saved;
    return redirected;
}
