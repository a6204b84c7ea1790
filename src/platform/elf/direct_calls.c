#include "platform/elf/hook.h"

#include "platform/arch/code.h"
#include "platform/pages.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The hooks, and the jumps that stand in for those whose entries the module's calls cannot reach.
 */
struct redirection {
    struct hook *hooks;
    size_t count;
    unsigned char *far_jumps; /* one for each hook, or NULL */
};

static bool module_reaches(const struct module *module, uintptr_t target)
{
    return branch_reaches(module->start, target) && branch_reaches(module->end, target);
}

/* Looks only below the module, since an executable's heap grows into the space above it. */
static unsigned char *map_near(const struct module *module, size_t size)
{
    for (uintptr_t distance = size; distance < page_start(module->start); distance *= 2) {
        uintptr_t wanted = page_start(module->start) - distance;

        if (!module_reaches(module, wanted))
            break;

        long given = syscall(SYS_mmap, wanted, size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
        if (given == -1)
            break;
        if (module_reaches(module, (uintptr_t)given) &&
            module_reaches(module, (uintptr_t)given + size))
            return (unsigned char *)given;
        syscall(SYS_munmap, given, size);
    }
    return NULL;
}

static unsigned char *make_far_jumps(struct hook *hooks, size_t count, const struct module *module)
{
    size_t size = ROUND_UP(count * FAR_JUMP_BYTES, page_size());
    unsigned char *jumps = map_near(module, size);

    if (!jumps)
        return NULL;
    for (size_t i = 0; i < count; i++)
        far_jump_write(jumps + i * FAR_JUMP_BYTES, (uintptr_t)hooks[i].entry);
    if (mprotect(jumps, size, PROT_READ | PROT_EXEC) == 0)
        return jumps;
    syscall(SYS_munmap, jumps, size);
    return NULL;
}

/* False if some hook is out of reach, and no jump to it can be made. */
static bool prepare(struct redirection *to, const struct module *module)
{
    bool all_near = true;

    for (struct hook *hook = to->hooks; hook < to->hooks + to->count; hook++)
        if (hook->original && hook_entry(hook))
            all_near &= module_reaches(module, (uintptr_t)hook->entry);
    return all_near || (to->far_jumps = make_far_jumps(to->hooks, to->count, module));
}

/* Nothing is decoded: other bytes would have to match a whole call to pass for one. */
static size_t redirect(const struct redirection *to, unsigned char *code, size_t size)
{
    size_t redirected = 0;

    for (unsigned char *at = code; at + BRANCH_BYTES <= code + size; at += CODE_ALIGNMENT) {
        uintptr_t target = branch_target(at);

        for (size_t i = 0; target != 0 && i < to->count; i++) {
            struct hook *hook = &to->hooks[i];

            if (target == (uintptr_t)hook->original && hook->entry) {
                branch_retarget(at, to->far_jumps ? (uintptr_t)to->far_jumps + i * FAR_JUMP_BYTES
                                                  : (uintptr_t)hook->entry);
                at += BRANCH_BYTES - CODE_ALIGNMENT;
                hook->is_bound = true;
                redirected++;
                break;
            }
        }
    }
    return redirected;
}

size_t direct_calls_redirect(struct hook *hooks, size_t count, const struct module *module)
{
    struct redirection to = {.hooks = hooks, .count = count};
    size_t segment_count, redirected = 0;
    const ElfW(Phdr) *segments = module_segments(module, &segment_count);
    int saved = errno;

    if (!prepare(&to, module))
        segment_count = 0;
    for (const ElfW(Phdr) *segment = segments; segment < segments + segment_count; segment++) {
        uintptr_t start = module->bias + segment->p_vaddr;
        void *page = (void *)page_start(start);
        size_t span = start - (uintptr_t)page + segment->p_filesz;

        /* The code stays executable, since a policy might not let it become so again. */
        if (segment->p_type != PT_LOAD || segment->p_flags != (PF_R | PF_X) ||
            mprotect(page, span, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
            continue;
        redirected += redirect(&to, (unsigned char *)start, segment->p_filesz);
        mprotect(page, span, PROT_READ | PROT_EXEC);
    }
    errno = saved;
    return redirected;
}
