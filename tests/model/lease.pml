/* The lease protocol of src/core/clock.c, on a machine that orders memory as weakly as Arm does.
 *
 * Three words of a lease are used outside the lock: `left`, `recalled` and `parked`. A store to one
 * of them may reach memory late, even after a later store, and a load may give a value that has
 * since been replaced. Only the lock, a fence, and a release with its acquire limit that.
 *
 * It checks that each request is counted once, that each multiple belongs to one request, and that
 * no point is early or late. Each of these flags breaks the protocol, and must fail:
 *   SPLIT       the check and the addition under the lock become two steps
 *   NO_FENCE    a recall does not wait for a thread's stores
 *   NO_DOUBT    a thread does not look for a recall after it has spent
 *   HALF_FENCE  the fence waits for a thread's stores, but lets it keep what it has loaded early
 *   NO_RELEASE  `parked` may reach memory before `left`, which x86 would not allow
 *   NO_ACQUIRE  `left` may be loaded before `parked`, which x86 would not allow either */

#define THREADS 2
#define REQUESTS 3
#define FACTOR 5
#define EMPTY 255

byte left[THREADS];     /* in memory */
byte buffered[THREADS]; /* a store to `left` that only its own thread sees yet */
byte settled[THREADS];
bool recalled[THREADS], parked[THREADS];
bool sees_recall[THREADS]; /* what a thread gets if it loads `recalled` now */

bool locked;
byte clock, leased, limit = FACTOR;

/* Ghosts: bytes of the requests that have begun and returned, and multiples that were reported. */
byte begun, returned, reported, finished;

#define OWN_LEFT(t) (buffered[t] == EMPTY -> left[t] : buffered[t])
#define HELD(t) (settled[t] != 0 && !recalled[t])

inline drain(t) {
    d_step { left[t] = OWN_LEFT(t); buffered[t] = EMPTY }
}

inline settle(t, rest) {
    d_step { clock = clock + settled[t] - rest; leased = leased - settled[t]; settled[t] = rest }
}

inline fence(t) {
#if defined(HALF_FENCE)
    drain(t)
#elif defined(NO_FENCE)
    sees_recall[t] = true
#else
    atomic { drain(t); sees_recall[t] = true }
#endif
}

inline take_lock() {
    atomic { !locked -> locked = true }
}

inline recall(t) {
    if
    :: HELD(t) ->
        recalled[t] = true;
#ifdef NO_ACQUIRE
        loaded = left[t];
        if
        :: parked[t] -> settle(t, loaded)
#else
        if
        :: parked[t] -> settle(t, left[t])
#endif
        :: fence(t); settle(t, left[t])
        fi
    :: else
    fi
}

inline advance() {
    if
    :: size >= limit - clock - leased -> recall(1 - me)
    :: else
    fi;
    crossed = (clock + size) / FACTOR - clock / FACTOR;
#ifdef SPLIT
    locked = false;
    take_lock();
#endif
    d_step {
        clock = clock + size;
        limit = (clock / FACTOR + 1) * FACTOR;
        reported = reported + crossed;
        assert(crossed == 0 || (clock <= begun && clock >= earlier + size))
    }
}

/* Any share that keeps ROOM will do. */
inline renew() {
    atomic {
        if
        :: settled[me] = limit - clock - leased - 1
        :: settled[me] = (limit - clock - leased - 1) / 2
        fi;
        left[me] = settled[me];
        leased = leased + settled[me]
    }
}

proctype memory() {
end:
    do
    :: buffered[0] != EMPTY -> drain(0)
    :: buffered[1] != EMPTY -> drain(1)
    :: d_step { recalled[0] && !sees_recall[0] -> sees_recall[0] = true }
    :: d_step { recalled[1] && !sees_recall[1] -> sees_recall[1] = true }
    od
}

proctype thread(byte me) {
    byte made, size, earlier, crossed, loaded;
    bool paid, in_doubt, counted;

    do
    :: made == REQUESTS -> break
    :: else ->
        atomic {
            if :: size = 1 :: size = 2 fi;
            earlier = returned;
            begun = begun + size;
            made++
        }
        if
        :: atomic { size < OWN_LEFT(me) -> buffered[me] = OWN_LEFT(me) - size }
#ifdef NO_DOUBT
            paid = true
#else
            d_step { in_doubt = sees_recall[me]; paid = !in_doubt }
#endif
        :: else
        fi;
        if
        :: !paid ->
#ifndef NO_RELEASE
            drain(me);
#endif
            parked[me] = true;
            take_lock();
            /* Nobody else looks at the lease until the lock's release, which waits for these. */
            drain(me);
            parked[me] = false;
            counted = in_doubt && left[me] == settled[me];
            if :: HELD(me) -> settle(me, left[me]) :: else fi;
            d_step { left[me] = 0; settled[me] = 0; recalled[me] = false; sees_recall[me] = false }
            if :: !counted -> advance() :: else fi;
            renew();
            locked = false
        :: else
        fi;
        d_step {
            returned = returned + size;
            assert(reported >= returned / FACTOR && reported <= begun / FACTOR);
            paid = false; in_doubt = false; counted = false; crossed = 0; earlier = 0; size = 0
        }
    od;
    drain(me);
    finished++
}

init {
    atomic { buffered[0] = EMPTY; buffered[1] = EMPTY; run memory(); run thread(0); run thread(1) }
    finished == THREADS;
    if :: HELD(0) -> settle(0, left[0]) :: else fi;
    if :: HELD(1) -> settle(1, left[1]) :: else fi;
    assert(clock == begun && reported == clock / FACTOR)
}
