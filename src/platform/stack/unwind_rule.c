#include "platform/stack/unwind_rule.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* The encodings of pointers, from the Linux Standard Base's "Exception Frames". */
enum {
    ENCODING_UDATA4 = 0x03,
    ENCODING_PCREL_SDATA4 = 0x1b,
    ENCODING_DATAREL_SDATA4 = 0x3b,
};

/* The call frame instructions of DWARF 5, section 6.4.2. The last three hold an operand. */
enum {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_NEGATE_RA_STATE = 0x2d, /* the return address is signed from here on, or no longer */
    CFA_GNU_ARGS_SIZE = 0x2e,
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND = 0x3f,
};

enum { WORD = 8, REMEMBERED_ROWS = 4 };

/* An entry of the sorted table in .eh_frame_hdr. Both are distances from that section. */
struct index_entry {
    int32_t function, description;
};

/* A row of the call frame table. The CFA is register `base` plus `distance`, and slots are in bytes
 * below it. */
struct row {
    uint64_t base, distance;
    uint64_t fp_slot, return_slot;
};

struct machine {
    uintptr_t location, target;
    uint64_t code_unit, slot_unit; /* the factors of an instruction's operands, in bytes */
    struct row row, initial, remembered[REMEMBERED_ROWS];
    size_t depth;
};

static uint64_t read_fixed(const unsigned char **at, size_t size)
{
    uint64_t value = 0;

    memcpy(&value, *at, size);
    *at += size;
    return value;
}

static uint64_t read_leb128(const unsigned char **at)
{
    uint64_t value = 0;

    for (unsigned shift = 0;; shift += 7) {
        unsigned char byte = *(*at)++;

        value |= (uint64_t)(byte & 0x7f) << (shift & 63);
        if (byte < 0x80)
            return value;
    }
}

static void set_slot(struct row *row, uint64_t column, uint64_t slot)
{
    if (column == DWARF_FP)
        row->fp_slot = slot;
    else if (column == DWARF_RETURN)
        row->return_slot = slot;
}

/* Runs one call frame instruction. False if it is not one of the simple ones. */
static bool execute(struct machine *machine, const unsigned char **at)
{
    struct row *row = &machine->row;
    uint64_t code = *(*at)++, operand = code & CFA_OPERAND;

    switch (code > CFA_OPERAND ? code - operand : code) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE:
        return true;
    case CFA_ADVANCE_LOC:
        machine->location += operand * machine->code_unit;
        return true;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        machine->location +=
            read_fixed(at, (size_t)1 << (code - CFA_ADVANCE_LOC1)) * machine->code_unit;
        return true;
    case CFA_OFFSET_EXTENDED:
        operand = read_leb128(at);
        __attribute__((fallthrough));
    case CFA_OFFSET:
        set_slot(row, operand, read_leb128(at) * machine->slot_unit);
        return true;
    case CFA_RESTORE_EXTENDED:
        operand = read_leb128(at);
        __attribute__((fallthrough));
    case CFA_RESTORE:
        set_slot(row, operand,
                 operand == DWARF_FP ? machine->initial.fp_slot : machine->initial.return_slot);
        return true;
    case CFA_UNDEFINED:
        set_slot(row, read_leb128(at), 0);
        return true;
    case CFA_REMEMBER_STATE:
        if (machine->depth == REMEMBERED_ROWS)
            return false;
        machine->remembered[machine->depth++] = *row;
        return true;
    case CFA_RESTORE_STATE:
        if (machine->depth == 0)
            return false;
        *row = machine->remembered[--machine->depth];
        return true;
    case CFA_DEF_CFA:
        row->base = read_leb128(at);
        row->distance = read_leb128(at);
        return true;
    case CFA_DEF_CFA_REGISTER:
        row->base = read_leb128(at);
        return true;
    case CFA_DEF_CFA_OFFSET:
        row->distance = read_leb128(at);
        return true;
    case CFA_GNU_ARGS_SIZE:
        read_leb128(at);
        return true;
    default:
        return false;
    }
}

static bool execute_all(struct machine *machine, const unsigned char *at, const unsigned char *end)
{
    while (at < end && machine->location <= machine->target)
        if (!execute(machine, &at))
            return false;
    return true;
}

/* Reads a length, and returns where its entry ends. */
static const unsigned char *read_entry_length(const unsigned char **at)
{
    uint64_t length = read_fixed(at, 4);

    return *at + length;
}

/* Runs a common information entry, if it has the form that gcc, clang and gas give it. */
static bool execute_cie(struct machine *machine, const unsigned char *at)
{
    const unsigned char *end = read_entry_length(&at);
    const char *augmentation = (const char *)at + 5; /* after the id and the version */

    bool throws = strcmp(augmentation, "zPLR") == 0;
    if (!throws && strcmp(augmentation, "zR") != 0)
        return false;
    at = (const unsigned char *)strchr(augmentation, '\0') + 1;
    machine->code_unit = read_leb128(&at);
    machine->slot_unit = 0x80 - read_leb128(&at); /* a small negative number, in one byte */
    if (machine->slot_unit > WORD || read_leb128(&at) != DWARF_RETURN)
        return false;

    uint64_t length = read_leb128(&at);
    at += length;
    return at[-1] == ENCODING_PCREL_SDATA4 && execute_all(machine, at, end);
}

static bool fits(uint64_t bytes, unsigned bits_for_words)
{
    return bytes % WORD == 0 && (bytes / WORD) >> bits_for_words == 0;
}

/* Packs a row into a rule, or gives UNWIND_COMPLEX if it does not fit. */
static struct unwind_rule rule_of(const struct row *row)
{
    if (row->return_slot == 0)
        return (struct unwind_rule){.kind = UNWIND_OUTERMOST};

    uint64_t gap = row->return_slot - WORD, fp_slot = row->fp_slot == 0 ? 0 : row->fp_slot - gap;
    if ((row->base != DWARF_SP && row->base != DWARF_FP) ||
        !fits(row->distance, UNWIND_FRAME_BITS) || !fits(gap, UNWIND_RETURN_BITS) ||
        !fits(fp_slot, UNWIND_FP_BITS) || (fp_slot == 0) != (row->fp_slot == 0))
        return (struct unwind_rule){.kind = UNWIND_COMPLEX};
    return (struct unwind_rule){row->base == DWARF_SP ? UNWIND_FROM_SP : UNWIND_FROM_FP,
                                (unsigned)(row->distance / WORD), (unsigned)(gap / WORD),
                                (unsigned)(fp_slot / WORD)};
}

/* Runs a function's frame description entry as far as the instruction at `target`. */
static struct unwind_rule rule_in_fde(const unsigned char *at, uintptr_t function, uintptr_t target)
{
    const unsigned char *end = read_entry_length(&at), *common = at;
    struct machine machine = {.location = function, .target = target};

    common -= read_fixed(&at, 4);
    if (!execute_cie(&machine, common))
        return (struct unwind_rule){.kind = UNWIND_COMPLEX};
    machine.initial = machine.row;

    at += 4; /* the function's address again */
    if (target - function >= read_fixed(&at, 4))
        return (struct unwind_rule){.kind = UNWIND_OUTERMOST};

    uint64_t augmentation = read_leb128(&at);
    if (!execute_all(&machine, at + augmentation, end))
        return (struct unwind_rule){.kind = UNWIND_COMPLEX};
    return rule_of(&machine.row);
}

/* Finds the instruction's function by a binary search of .eh_frame_hdr. */
static struct unwind_rule rule_in_module(const void *eh_frame_hdr, uintptr_t instruction)
{
    static const unsigned char usual[] = {1, ENCODING_PCREL_SDATA4, ENCODING_UDATA4,
                                          ENCODING_DATAREL_SDATA4};
    const unsigned char *header = eh_frame_hdr, *at = header + sizeof usual + 4;

    if (memcmp(header, usual, sizeof usual) != 0)
        return (struct unwind_rule){.kind = UNWIND_COMPLEX};

    size_t low = 0, high = read_fixed(&at, 4);
    const struct index_entry *index = (const void *)at;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if ((uintptr_t)(header + index[middle].function) <= instruction)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return (struct unwind_rule){.kind = UNWIND_OUTERMOST};
    return rule_in_fde(header + index[low - 1].description,
                       (uintptr_t)(header + index[low - 1].function), instruction);
}

struct unwind_rule unwind_rule_at(uintptr_t instruction)
{
    struct dl_find_object object;

    if (_dl_find_object((void *)instruction, &object) != 0 || object.dlfo_eh_frame == NULL)
        return (struct unwind_rule){.kind = UNWIND_OUTERMOST};
    return rule_in_module(object.dlfo_eh_frame, instruction);
}
