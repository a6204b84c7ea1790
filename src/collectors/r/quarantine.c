#include "collectors/r/free_rings.h"
#include "collectors/r/verifier.h"
#include "evidence/poison.h"
#include "platform/pages.h"

enum {
    BIRTHS = 1 << 16,
    WAITING = 1 << 14,
    TRAP_BYTES = 512, /* more than the header and the methods of an ALTREP class */
};

#define DEAD_WORD (UINTPTR_MAX / 0xff * POISON_DEAD)

/* A later object with the same index takes an earlier one's place. */
static struct birth {
    SEXP object;
    trace_id made;
} births[BIRTHS];

static struct r_object_record waiting[WAITING];
static size_t taken, checked;
static char *traps; /* one for each element of `waiting`; any access faults */

/* Neighbours in a page of R's get neighbouring entries, which spares the cache. */
static struct birth *birth_entry(SEXP object)
{
    return &births[(uintptr_t)object / R_VECTOR_HEADER_BYTES % BIRTHS];
}

void r_remember(SEXP object, trace_id made)
{
    if (made != NO_TRACE || birth_entry(object)->object == object)
        *birth_entry(object) = (struct birth){object, made};
}

trace_id r_birth_of(SEXP object)
{
    return birth_entry(object)->object == object ? birth_entry(object)->made : NO_TRACE;
}

void r_quarantine_start(void)
{
    traps = pages_reserve((size_t)WAITING * TRAP_BYTES);
}

bool r_quarantine_traps(const void *address)
{
    return traps && (uintptr_t)address - (uintptr_t)traps < (size_t)WAITING * TRAP_BYTES;
}

/* The first word of a vector's data may hold a trap. */
static void check(const struct r_object_record *death, enum fault_moment moment)
{
    const uintptr_t *data = (const void *)((char *)death->node + R_VECTOR_HEADER_BYTES);

    for (size_t i = 0; i < r_data_bytes[death->size] / sizeof *data; i++) {
        if (data[i] != DEAD_WORD && (i > 0 || data[i] != (uintptr_t)death->node->attributes)) {
            struct fault fault = {.flags = JOURNAL_FAULT_WRITE | JOURNAL_FAULT_NOTICED,
                                  .moment = moment};

            r_explain_use(&fault, death);
            fault_report(&fault);
            return;
        }
    }
}

void r_quarantine_check(enum fault_moment moment)
{
    size_t oldest = taken > WAITING ? taken - WAITING : 0;

    if (moment == FOUND_AT_EXIT || checked < oldest)
        checked = oldest;
    while (checked < taken)
        check(&waiting[checked++ % WAITING], moment);
}

/* With its own type and the ALTREP bit, a vector sends R to its class for its length and its data.
 * So R's own code traps too, where the type of a freed node would raise an error with no address.
 */
static void lay_traps(SEXP node, const struct r_object_record *death)
{
    node->type = death->type & (unsigned)FREESXP;
    node->cell.tag = node->attributes;
    if (death->size == 0)
        node->cell.car = node->cell.cdr = node->attributes;
    if (death->type >= CHARSXP && death->type != EXTPTRSXP)
        node->dispatch = R_DISPATCH_ALTREP;
}

bool r_quarantine_take(const struct r_object_record *death)
{
    struct r_object_record *record = &waiting[taken % WAITING];
    SEXP node = death->node;
    trace_id made = r_birth_of(node);

    if (made == NO_TRACE || !traps) {
        node->attributes = (SEXP)(DEAD_WORD << TRACE_BITS | death->lost);
        return false;
    }
    if (record->node) {
        check(record, FOUND_AT_RELEASE);
        record->node->attributes = (SEXP)(DEAD_WORD << TRACE_BITS | record->lost);
        free_rings_give_back(record->node, record->size);
    }
    r_remember(node, NO_TRACE);
    *record = *death;
    record->made = made;
    node->attributes = (SEXP)(void *)(traps + taken++ % WAITING * TRAP_BYTES);
    free_rings_take_out(node);
    if (verifying_fully())
        lay_traps(node, record);
    return true;
}

bool r_find_dead(const void *pointer, struct r_object_record *death)
{
    const struct r_node *node = pointer;
    const char *trap = r_quarantine_traps(pointer) ? pointer : (const char *)node->attributes;

    if (r_quarantine_traps(trap)) {
        *death = waiting[(trap - traps) / TRAP_BYTES];
        return true;
    }
    *death = (struct r_object_record){.node = (SEXP)node};
    /* A large vector has gone through free. */
    if ((uintptr_t)trap == DEAD_WORD)
        death->made = r_birth_of(death->node);
    else if ((uintptr_t)trap >> TRACE_BITS == DEAD_WORD << TRACE_BITS >> TRACE_BITS)
        death->lost = (uintptr_t)trap % (1 << TRACE_BITS);
    else
        return false;
    return true;
}
