#include "collectors/r/free_rings.h"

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

/* R 4.2 to 4.6: the bytes of data in each size of node. The first is that of non-vectors. */
static const unsigned char data_bytes[] = {0, 8, 16, 32, 64, R_SMALL_VECTOR_BYTES};

static struct ring *rings[COUNT_OF(data_bytes)];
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

void free_rings_find(void)
{
    for (size_t size = 0; size < COUNT_OF(rings); size++) {
        rings[size] = ring_of(r.Rf_allocVector3(RAWSXP, data_bytes[size], NULL));
        if (!rings[size]) {
            journal_note(
                "the heap of this R has an unknown layout, so small objects get no poison");
            return;
        }
    }
    found = true;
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
        memset((char *)node + R_VECTOR_HEADER_BYTES, POISON_DEAD, data_bytes[size]);
}

static void move_before(SEXP peg, SEXP node)
{
    node->previous->next = node->next;
    node->next->previous = node->previous;
    node->previous = peg->previous;
    node->next = peg;
    peg->previous->next = node;
    peg->previous = node;
}

static void poison_ring(struct ring *ring, size_t size, bool sorted)
{
    SEXP last_in_use = ring->first_free->previous;

    /* A node that was moved is met again at the end, poisoned by then. */
    for (SEXP node = ring->first_free, next; node != &ring->peg; node = next) {
        next = node->next;
        if (node->type != FREESXP) {
            poison_node(node, size);
            move_before(&ring->peg, node);
        } else if (!sorted) {
            break;
        }
    }
    ring->first_free = last_in_use->next;
}

void free_rings_poison(bool sorted)
{
    for (size_t size = 0; found && size < COUNT_OF(rings); size++)
        poison_ring(rings[size], size, sorted);
}
