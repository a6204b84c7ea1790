/* The aarch64 part of code.h. A direct branch, `b` or `bl`, holds 26 bits of distance, which is
 * counted in instructions. So it reaches 128 MiB either way. */
#ifndef GCSTRESS_PLATFORM_ARCH_AARCH64_CODE_H
#define GCSTRESS_PLATFORM_ARCH_AARCH64_CODE_H

#include <sys/auxv.h>
#include <sys/ifunc.h>

enum {
    RELOCATION_CALL = R_AARCH64_JUMP_SLOT,
    RELOCATION_ADDRESS = R_AARCH64_GLOB_DAT,
    RELOCATION_POINTER = R_AARCH64_ABS64,
};

enum { BRANCH_BYTES = 4, CODE_ALIGNMENT = 4, BRANCH_DISTANCES = 1 << 26 };

static inline uintptr_t branch_target(const unsigned char *code)
{
    enum { OPCODE_MASK = 0x7c000000, B_OR_BL = 0x14000000, SIGN = BRANCH_DISTANCES / 2 };
    uint32_t instruction;

    memcpy(&instruction, code, sizeof instruction);
    if ((instruction & OPCODE_MASK) != B_OR_BL)
        return 0;

    uintptr_t distance = (uintptr_t)(instruction % BRANCH_DISTANCES ^ SIGN) - SIGN;
    return (uintptr_t)code + distance * CODE_ALIGNMENT;
}

static inline bool branch_reaches(uintptr_t from, uintptr_t target)
{
    const uintptr_t span = (uintptr_t)BRANCH_DISTANCES * CODE_ALIGNMENT;

    return target - from + span / 2 < span;
}

static inline void branch_retarget(unsigned char *code, uintptr_t target)
{
    uint32_t instruction, distance = (uint32_t)(target - (uintptr_t)code) / CODE_ALIGNMENT;

    memcpy(&instruction, code, sizeof instruction);
    instruction = instruction - instruction % BRANCH_DISTANCES + distance % BRANCH_DISTANCES;
    memcpy(code, &instruction, sizeof instruction);
    __builtin___clear_cache((char *)code, (char *)code + sizeof instruction);
}

static inline void far_jump_write(unsigned char *code, uintptr_t target)
{
    static const uint32_t jump[] = {0x58000051, 0xd61f0220}; /* ldr x17, .+8; br x17 */

    memcpy(code, jump, sizeof jump);
    memcpy(code + sizeof jump, &target, sizeof target);
    __builtin___clear_cache((char *)code, (char *)code + FAR_JUMP_BYTES);
}

static inline void *call_resolver(uintptr_t resolver)
{
    __ifunc_arg_t features = {
        ._size = sizeof features, ._hwcap = getauxval(AT_HWCAP), ._hwcap2 = getauxval(AT_HWCAP2)};

    return ((void *(*)(uint64_t, const __ifunc_arg_t *))resolver)(
        features._hwcap | _IFUNC_ARG_HWCAP, &features);
}

#endif
