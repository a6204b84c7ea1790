/* The callback's swap in src/core/callback.c, on a machine that orders memory as weakly as Arm does.
 *
 * Each fill of a record and each call is an access to plain memory, and has a bit. A thread is sure
 * to see only the accesses in its `seen`. A release adds those to an atomic word, and an acquire
 * adds the word's to the thread's. Nothing else orders anything.
 *
 * It checks that a call sees its record filled, that only a callback which has been installed is
 * called, and that `stop` runs once, when every call has ended and can be seen. Each of these flags
 * breaks the protocol, and must fail:
 *   ONE_LOOK       a caller does not look at the slot again after it has counted a record
 *   NO_PUBLISHING  neither the new count nor the exchange is a release
 *   RELAXED_DROP   dropping a reference is no release
 *   RELAXED_WAIT   the wait for the last reference is no acquire */

#define CALLERS 2
#define SWAPS 4 /* the third reuses a record, and the last empties the slot */
#define RECORDS 3
#define NONE RECORDS

#define FILL_BIT(number) (1 << (number))
#define CALL_BIT(caller) (1 << (SWAPS + (caller)))

byte slot = NONE, slot_carries;
byte references[RECORDS], count_carries[RECORDS];
byte lock_carries;
bool taken[RECORDS];  /* not on the list of free records */
byte holds[RECORDS];  /* the number of the swap that filled it */

/* Ghosts, by the number of the swap. */
byte calls[SWAPS], running[SWAPS];
bool installed[SWAPS], stopped[SWAPS];
byte finished;

inline retire(record) {
    d_step {
        assert((seen & FILL_BIT(holds[record])) && !stopped[holds[record]]);
        assert(running[holds[record]] == 0 && (calls[holds[record]] & ~seen) == 0);
        stopped[holds[record]] = true
    }
    d_step { taken[record] = false; seen = seen | lock_carries; lock_carries = seen }
}

inline drop(record) {
    d_step {
        references[record]--;
        was_last = references[record] == 0;
        seen = seen | count_carries[record];
#ifndef RELAXED_DROP
        count_carries[record] = seen
#endif
    }
    if :: was_last -> retire(record) :: else fi
}

proctype caller(byte me) {
    byte seen, record, now;
    bool was_last;

    do
    :: d_step { record = slot; seen = seen | slot_carries }
        if
        :: record == NONE -> break
        :: atomic {
                record != NONE && references[record] != 0 ->
                references[record]++;
                seen = seen | count_carries[record]
            }
#ifdef ONE_LOOK
            now = record;
#else
            d_step { now = slot; seen = seen | slot_carries }
#endif
            if
            :: now == record ->
                d_step {
                    assert(seen & FILL_BIT(holds[record]));
                    assert(installed[holds[record]] && !stopped[holds[record]]);
                    running[holds[record]]++;
                    calls[holds[record]] = calls[holds[record]] | CALL_BIT(me);
                    seen = seen | CALL_BIT(me)
                }
                running[holds[record]]--;
                drop(record);
                break
            :: else -> drop(record)
            fi
        :: record != NONE /* it has loaded a count of 0, which may be stale */
        fi
    od;
    finished++
}

proctype swapper() {
    byte seen, number, fresh, old;
    bool was_last;

    do
    :: number == SWAPS -> break
    :: else ->
        fresh = NONE;
        if
        :: number < SWAPS - 1 ->
            d_step {
                fresh = (!taken[0] -> 0 : (!taken[1] -> 1 : 2));
                taken[fresh] = true;
                seen = seen | lock_carries;
                /* The record may be overwritten only once its former calls have read it. */
                assert(!(count_carries[fresh] && (calls[holds[fresh]] & ~seen)));
                holds[fresh] = number;
                seen = seen | FILL_BIT(number)
            }
            d_step {
                references[fresh] = 1;
#ifndef NO_PUBLISHING
                count_carries[fresh] = seen
#endif
            }
        :: else
        fi;
        d_step {
            old = slot;
            slot = fresh;
            installed[number] = true;
#ifndef NO_PUBLISHING
            slot_carries = slot_carries | seen;
#endif
            lock_carries = lock_carries | seen
        }
        if
        :: old == NONE
        :: old != NONE -> drop(old) /* as it does inside a callback or a `stop` */
        :: atomic {
                old != NONE && references[old] == 1 ->
                references[old] = 0;
#ifndef RELAXED_WAIT
                seen = seen | count_carries[old]
#endif
            }
            retire(old)
        fi;
        number++
    od;
    finished++
}

init {
    atomic { run swapper(); run caller(0); run caller(1) }
    finished == CALLERS + 1;
    assert(stopped[0] && stopped[1] && stopped[2])
}
