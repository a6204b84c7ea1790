/* The x86-64 part of arch.h. */
#ifndef GCSTRESS_PLATFORM_ARCH_X86_64_CPU_H
#define GCSTRESS_PLATFORM_ARCH_X86_64_CPU_H

#define CPU_NAME "x86-64"
#define CPU_ELF_MACHINE EM_X86_64

enum { ADDRESS_BITS = 47, MIN_PAGE_BYTES = 4096, RED_ZONE = 128, GENERAL_REGISTERS = 16 };
enum { TLS_IS_ABOVE = 0, DTV_OFFSET = 8 };

static inline uintptr_t context_pc(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

static inline uintptr_t context_sp(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

static inline uintptr_t context_fp(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RBP];
}

static inline uintptr_t context_register(const ucontext_t *context, size_t number)
{
    static const unsigned char places[GENERAL_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};

    return (uintptr_t)context->uc_mcontext.gregs[places[number]];
}

static inline enum access context_access(const ucontext_t *context)
{
    /* The number of the exception, and two bits of its error code. */
    enum { PAGE_FAULT = 14, BY_WRITE = 1 << 1, BY_FETCH = 1 << 4 };
    greg_t error = context->uc_mcontext.gregs[REG_ERR];

    if (context->uc_mcontext.gregs[REG_TRAPNO] != PAGE_FAULT)
        return ACCESS_UNKNOWN;
    return error & BY_FETCH ? ACCESS_EXECUTE : error & BY_WRITE ? ACCESS_WRITE : ACCESS_READ;
}

static inline void context_undo_call(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_RIP] = *(const greg_t *)context_sp(context) - 1;
    context->uc_mcontext.gregs[REG_RSP] += (greg_t)sizeof(greg_t);
}

static inline const char *register_name(size_t number)
{
    static const char names[GENERAL_REGISTERS][4] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi",
                                                     "rbp", "rsp", "r8",  "r9",  "r10", "r11",
                                                     "r12", "r13", "r14", "r15"};

    return number < GENERAL_REGISTERS ? names[number] : "xmm/ymm/zmm";
}

static inline void cpu_relax(void)
{
    __builtin_ia32_pause();
}

#endif
