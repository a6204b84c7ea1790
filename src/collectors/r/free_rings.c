#include "collectors/r/free_rings.h"

#include "collectors/r/verifier.h"
#include "evidence/poison.h"
#include "journal/writer.h"

#include <string.h>

/* R 4.2 to 4.6: part of an element of R_GenHeap. A peg is a ring's fixed member. */
struct ring {
    SEXP young, first_free;
    struct r_node old_pegs[2], peg;
    SEXP old_to_new[2];
    struct r_node old_to_new_pegs[2];
    int old_counts[2];
};

/* R 4.2 to 4.6: R_GenHeap has two more elements, for vectors that come from malloc. */
enum { ALL_SIZES = R_SMALL_SIZES + 2 };

const unsigned char r_data_bytes[R_SMALL_SIZES] = {0, 8, 16, 32, 64, R_SMALL_VECTOR_BYTES};

static struct ring *rings[R_SMALL_SIZES];
static bool found;

static struct ring *ring_of(SEXP newest)
{
    SEXP peg = newest;
    struct ring *ring;

    /* Only the peg lies in R's own data. */
    do
        peg = peg->previous;
    while (peg != newest && !module_holds(&r.home, peg));
    if (peg == newest)
        return NULL;
    ring = (struct ring *)((char *)peg - offsetof(struct ring, peg));
    return ring->young == peg && ring->first_free == newest->next ? ring : NULL;
}

bool free_rings_find(void)
{
    for (size_t size = 0; size < COUNT_OF(rings); size++) {
        rings[size] = ring_of(r.Rf_allocVector3(RAWSXP, r_data_bytes[size], NULL));
        if (!rings[size]) {
            journal_note(
                "the heap of this R has an unknown layout, so small objects get no poison");
            return false;
        }
    }
    return found = true;
}

void r_count_live(void)
{
    uint64_t count = 0;

    for (size_t size = 0; found && size < COUNT_OF(rings); size++)
        count += (unsigned)rings[size]->old_counts[0] + (unsigned)rings[size]->old_counts[1];
    journal_count_live(count);
}

/* With this type, R's accessors refuse the node, and so does its next collection. */
static void poison_node(SEXP node, size_t size)
{
    node->type = FREESXP;
    node->dispatch = 0;
    if (size == 0)
        memset(&node->cell, POISON_DEAD, sizeof node->cell);
    else
        memset((char *)node + R_VECTOR_HEADER_BYTES, POISON_DEAD, r_data_bytes[size]);
}

static void unlink_node(SEXP node)
{
    node->previous->next = node->next;
    node->next->previous = node->previous;
}

static void append(struct ring *ring, SEXP node)
{
    node->previous = ring->peg.previous;
    node->next = &ring->peg;
    ring->peg.previous->next = node;
    ring->peg.previous = node;
}

/* R neither reuses a marked node nor releases its page, and unmarks only those in its rings. */
void free_rings_take_out(SEXP node)
{
    unlink_node(node);
    node->next = node->previous = node;
    node->is_marked = node->generation = 1;
}

void free_rings_give_back(SEXP node, size_t size)
{
    unlink_node(node);
    node->is_marked = node->generation = 0;
    poison_node(node, size);
    append(rings[size], node);
    if (rings[size]->first_free == &rings[size]->peg)
        rings[size]->first_free = node;
}

static void poison_ring(struct ring *ring, struct r_object_record death)
{
    SEXP last_in_use = ring->first_free->previous;

    /* A node that was moved is met again at the end, poisoned by then. */
    for (SEXP node = ring->first_free, next; node != &ring->peg; node = next) {
        next = node->next;
        if (node->type == FREESXP) {
            if (death.died_young)
                break;
            continue;
        }
        death.node = node;
        death.type = node->type;
        poison_node(node, death.size);
        if (!r_is_verified || !r_quarantine_take(&death)) {
            unlink_node(node);
            append(ring, node);
        }
    }
    ring->first_free = last_in_use->next;
}

void free_rings_poison(bool is_minor)
{
    struct r_object_record death = {.lost = trace_here(), .died_young = is_minor};

    if (r_is_verified)
        r_quarantine_check(FOUND_AT_POINT);
    for (; found && death.size < R_SMALL_SIZES; death.size++)
        poison_ring(rings[death.size], death);
}

SEXP free_rings_find_old(bool (*is_wanted)(SEXP node, void *data), void *data)
{
    ptrdiff_t stride = (char *)rings[1] - (char *)rings[0];

    for (ptrdiff_t size = 0; size < ALL_SIZES; size++) {
        struct ring *ring = (void *)((char *)rings[0] + size * stride);

        for (SEXP peg = ring->old_pegs; peg < ring->old_pegs + COUNT_OF(ring->old_pegs); peg++)
            for (SEXP node = peg->next; node != peg; node = node->next)
                if (is_wanted(node, data))
                    return node;
    }
    return NULL;
}
