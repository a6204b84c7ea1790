/* The x86-64 part of code.h. A direct branch is an opcode and then 32 bits of distance from the
 * instruction's end. */
#ifndef GCSTRESS_PLATFORM_ARCH_X86_64_CODE_H
#define GCSTRESS_PLATFORM_ARCH_X86_64_CODE_H

enum {
    RELOCATION_CALL = R_X86_64_JUMP_SLOT,
    RELOCATION_ADDRESS = R_X86_64_GLOB_DAT,
    RELOCATION_POINTER = R_X86_64_64,
};

enum { BRANCH_BYTES = 5, CODE_ALIGNMENT = 1 };

static inline uintptr_t branch_target(const unsigned char *code)
{
    enum { CALL = 0xe8, JUMP = 0xe9 };
    int32_t distance;

    if (*code != CALL && *code != JUMP)
        return 0;
    memcpy(&distance, code + 1, sizeof distance);
    return (uintptr_t)code + BRANCH_BYTES + (uintptr_t)(intptr_t)distance;
}

static inline bool branch_reaches(uintptr_t from, uintptr_t target)
{
    intptr_t distance = (intptr_t)(target - from - BRANCH_BYTES);

    return distance == (int32_t)distance;
}

static inline void branch_retarget(unsigned char *code, uintptr_t target)
{
    int32_t distance = (int32_t)(target - (uintptr_t)code - BRANCH_BYTES);

    memcpy(code + 1, &distance, sizeof distance);
}

static inline void far_jump_write(unsigned char *code, uintptr_t target)
{
    static const unsigned char jump[] = {0xff, 0x25, 0, 0, 0, 0}; /* jmp *0(%rip) */

    memcpy(code, jump, sizeof jump);
    memcpy(code + sizeof jump, &target, sizeof target);
}

static inline void *call_resolver(uintptr_t resolver)
{
    return ((void *(*)(void))resolver)();
}

#endif
