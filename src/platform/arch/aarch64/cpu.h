/* The aarch64 part of arch.h. */
#ifndef GCSTRESS_PLATFORM_ARCH_AARCH64_CPU_H
#define GCSTRESS_PLATFORM_ARCH_AARCH64_CPU_H

#define CPU_NAME "aarch64"
#define CPU_ELF_MACHINE EM_AARCH64

enum { ADDRESS_BITS = 48, MIN_PAGE_BYTES = 4096, RED_ZONE = 0, GENERAL_REGISTERS = 32 };
enum { TLS_IS_ABOVE = 1, DTV_OFFSET = 0 };

static inline uintptr_t context_pc(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

static inline uintptr_t context_sp(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

static inline uintptr_t context_fp(const ucontext_t *context)
{
    return context->uc_mcontext.regs[29];
}

static inline uintptr_t context_register(const ucontext_t *context, size_t number)
{
    return number < COUNT_OF(context->uc_mcontext.regs) ? context->uc_mcontext.regs[number]
                                                        : context->uc_mcontext.sp;
}

/* The exception syndrome is one of the records that follow the registers. 0 if it is absent. */
static inline uint64_t context_syndrome(const ucontext_t *context)
{
    enum { SYNDROME_MAGIC = 0x45535201 };
    struct {
        uint32_t magic, size;
        uint64_t value;
    } record;
    const unsigned char *records = context->uc_mcontext.__reserved;

    for (size_t at = 0; at + sizeof record <= sizeof context->uc_mcontext.__reserved;
         at += record.size) {
        __builtin_memcpy(&record, records + at, sizeof record);
        if (record.magic == SYNDROME_MAGIC)
            return record.value;
        if (record.size == 0)
            break;
    }
    return 0;
}

static inline enum access context_access(const ucontext_t *context)
{
    enum { CLASS_SHIFT = 26, CLASSES = 64, INSTRUCTION_ABORT = 0x20, DATA_ABORT = 0x24 };
    enum { BY_WRITE = 1 << 6 };
    uint64_t syndrome = context_syndrome(context), class = (syndrome >> CLASS_SHIFT) % CLASSES;

    if (class == DATA_ABORT)
        return syndrome & BY_WRITE ? ACCESS_WRITE : ACCESS_READ;
    return class == INSTRUCTION_ABORT ? ACCESS_EXECUTE : ACCESS_UNKNOWN;
}

static inline void context_undo_call(ucontext_t *context)
{
    context->uc_mcontext.pc = context->uc_mcontext.regs[30] - sizeof(uint32_t);
}

static inline const char *register_name(size_t number)
{
    static const char names[GENERAL_REGISTERS][4] = {
        "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
        "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
        "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp"};

    return number < GENERAL_REGISTERS ? names[number] : "v/z";
}

/* `yield` takes no time on most cores, whereas this takes about as long as x86's `pause`. */
static inline void cpu_relax(void)
{
    __asm__ volatile("isb" : : : "memory");
}

#endif
