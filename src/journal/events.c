#include "journal/events.h"

#include "journal/file.h"
#include "journal/writer.h"
#include "platform/lock.h"
#include "platform/process.h"

enum { BLOCK_LIMIT = JOURNAL_EVENTS_LIMIT / sizeof(struct journal_events) };

static journal_ref blocks[BLOCK_LIMIT];

static struct {
    struct lock lock;
    bool has_wrapped; /* no more blocks are added */
    size_t block_count, next;
    uint64_t last_number;
} ring;

void events_forked(void)
{
    ring = (__typeof__(ring)){0};
}

static bool add_block(void)
{
    struct journal_events *block =
        ring.block_count < BLOCK_LIMIT && journal_has_room(JOURNAL_SITES_RESERVE)
            ? journal_add_on_disk(sizeof *block)
            : NULL;

    if (!block)
        return false;
    blocks[ring.block_count++] = journal_ref_of(block);
    journal_commit(&block->record, JOURNAL_EVENTS);
    return true;
}

static struct journal_event *next_slot(void)
{
    if (ring.next == ring.block_count * JOURNAL_EVENTS_PER_BLOCK &&
        (ring.has_wrapped || !add_block())) {
        ring.has_wrapped = true;
        ring.next = 0;
    }
    if (ring.block_count == 0)
        return NULL;

    size_t index = ring.next++;
    struct journal_events *block = file_at(blocks[index / JOURNAL_EVENTS_PER_BLOCK]);
    return &block->events[index % JOURNAL_EVENTS_PER_BLOCK];
}

struct journal_event *event_begin(struct journal_event *event)
{
    lock_take(&ring.lock);
    journal->events++;

    struct journal_event *slot = next_slot();
    event->number = 0;
    event->started_ns = process_time_ns();
    event->duration_ns = JOURNAL_RUNNING;
    if (slot) {
        /* The number is written last, so a kill or a reader in between finds an unused slot and
         * never half an event. */
        __atomic_store_n(&slot->number, 0, __ATOMIC_RELAXED);
        atomic_signal_fence(memory_order_seq_cst);
        *slot = *event;
        event->number = ++ring.last_number;
        __atomic_store_n(&slot->number, event->number, __ATOMIC_RELEASE);
    }
    lock_release(&ring.lock);
    return slot;
}

void event_end(struct journal_event *slot, uint64_t number)
{
    uint64_t now = process_time_ns();

    lock_take(&ring.lock);
    if (slot->number == number)
        slot->duration_ns = now - slot->started_ns;
    lock_release(&ring.lock);
}

void event_cancel(struct journal_event *slot, uint64_t number)
{
    lock_take(&ring.lock);
    if (slot && slot->number == number) {
        slot->number = 0;
        if (number == ring.last_number) {
            ring.last_number--;
            ring.next -= ring.next > 0;
        }
    }
    journal->events--;
    lock_release(&ring.lock);
}
