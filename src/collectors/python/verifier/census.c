/* A census counts the references that can be seen: from tracked containers, from the tuples,
 * dictionaries and code objects that those hold, and from the running functions' variables. Each of
 * them is owned, so an object with more of them than its count says is a proof. References that
 * cannot be seen, as from C variables, only hide a fault. */
#include "collectors/python/generations.h"
#include "collectors/python/ring.h"
#include "collectors/python/script.h"
#include "collectors/python/verifier/verifier.h"
#include "evidence/guard.h"
#include "platform/text.h"

/* A census is paid for in references, each of which costs about 50 ns. */
enum {
    FIRST_CREDIT = 1 << 20,
    FULL_CREDIT = 20 << 20,
    URGENT_CREDIT = 40 << 20,
    BYTES_PER_CREDIT = 512,
    /* A call's result is out of sight until the script has stored or dropped it. */
    CENSUSES_PER_REQUEST = 3,
    PREFETCH = 12,
    /* One bug may spoil thousands of counts, and each report walks the heap again. */
    REPORT_LIMIT = 16,
    REPAIR = 1 << 20, /* added to a count that is too low, so that the program can go on */
};

static struct tally tally;

static struct {
    uint64_t spent, urgently_spent;
    unsigned wanted, urgently_wanted;
    unsigned reports;
    unsigned calls; /* that have returned since the last census */
} schedule;

/* An extension's container that holds more references to an object than the count allows. Only its
 * death tells whether it owns them, so under STRESS_VERIFY=full the report waits for that. */
static struct doubt {
    struct fault fault;
    char detail[128];
    struct py_object *object;
    struct py_type *type;
    void (*dealloc)(struct py_object *object);
    unsigned visits;
    atomic_bool is_pending;
} doubt;

static int count_reference(struct py_object *object, void *unused)
{
    (void)unused;
    schedule.spent++;

    struct tallied *entry = object ? tally_enter(&tally, object) : NULL;
    if (entry)
        entry->seen++;
    return 0;
}

/* From 3.14 their frames hold borrowed references, which only CPython's own visitors are spared. */
static bool holds_frame(const struct py_type *type)
{
    return type == py_types.generator || type == py_types.coroutine ||
           type == py_types.async_generator || type == py_types.frame;
}

static void each_container(void (*visit)(struct py_object *container, void *data), void *data)
{
    for (int i = 0; i < PY_GENERATIONS; i++) {
        struct py_link *ring = &python_generations[i].containers;

        for (struct py_link *link = py_link_next(ring); link != ring; link = py_link_next(link))
            visit(py_linked_object(link), data);
    }
}

/* One with no count is being destroyed, and may have released its references already. */
static void count_from_container(struct py_object *container, void *unused)
{
    if (py_references(container) != 0 && !holds_frame(container->type))
        container->type->traverse(container, count_reference, unused);
}

static void count_from_untracked(struct py_object *object)
{
    /* The references of a frozen module's static objects were never counted. */
    if (py_references(object) <= 0 || py_references(object) > PY_3_11_STATIC_REFERENCES)
        return;
    if (object->type == py_types.code) {
        count_reference(PY_FIELD(struct py_object *, object, PY_CODE_CONSTANTS), NULL);
        count_reference(PY_FIELD(struct py_object *, object, PY_CODE_NAMES), NULL);
    } else if ((object->type == py_types.tuple || object->type == py_types.dict) &&
               !py_is_tracked(object)) {
        object->type->traverse(object, count_reference, NULL);
    }
}

static bool is_short_of_references(const struct tallied *entry)
{
    const struct py_object *object = entry->object;

    /* An instance does not own its static type, though many a tp_traverse visits it. */
    if (object->type->flags & PY_TPFLAGS_TYPE_SUBCLASS)
        return ((const struct py_type *)object)->flags & PY_TPFLAGS_HEAPTYPE;
    /* From 3.14 the table of interned strings is tracked, and its references do not count. */
    if (object->type == py_types.string && python_layout->minor >= 14 &&
        PY_FIELD(const unsigned, object, PY_STRING_STATE) & PY_STRING_INTERNED)
        return entry->seen > (uint32_t)entry->references + 1;
    return true;
}

struct holders {
    struct py_object *object;
    struct py_object *busiest; /* of the extensions' containers, the one that visits it most */
    unsigned most, all;
};

static int count_visit(struct py_object *referent, void *data)
{
    struct holders *holders = data;

    holders->all += referent == holders->object;
    return 0;
}

static void consider_holder(struct py_object *container, void *data)
{
    struct holders *holders = data;
    struct py_type *type = python_extension_type(container->type);
    unsigned before = holders->all;

    if (!type || py_references(container) == 0)
        return;
    type->traverse(container, count_visit, holders);
    if (holders->all > before && holders->all - before >= holders->most) {
        holders->most = holders->all - before;
        holders->busiest = container;
    }
}

static void describe_holder(struct fault *fault, const struct holders *holders)
{
    struct py_type *type = python_extension_type(holders->busiest->type);
    struct py_object **words = (struct py_object **)holders->busiest;

    fault->holder.type = type->name;
    fault->holder.size = (size_t)type->basic_size;
    fault->holder.code = (const void *)type->traverse;
    for (size_t i = 0; i < fault->holder.size / sizeof(void *); i++) {
        if (words[i] == holders->object) {
            fault->holder.offset = i * sizeof(void *);
            fault->holder.has_offset = true;
        }
    }
    fault->suspects[1] = trace_of_function(fault->holder.code);
}

static void report(struct fault fault, bool blames_traverse)
{
    if (blames_traverse) {
        trace_id call = fault.suspects[0];

        fault.class = FAULT_UNOWNED_VISIT;
        fault.suspects[0] = fault.suspects[1];
        fault.suspects[1] = call;
    }
    fault_report(&fault);
}

/* A constructor seldom stores one object twice and counts it once. */
void python_census_finish(void)
{
    if (atomic_exchange(&doubt.is_pending, false))
        report(doubt.fault, doubt.visits > 1);
}

/* The first holder to die decides, since the last of several that share a reference releases it. */
static void watch_death(struct py_object *container)
{
    struct holders holders = {.object = doubt.object};

    if (doubt.is_pending)
        doubt.type->traverse(container, count_visit, &holders);
    if (holders.all == 0) {
        doubt.dealloc(container);
        return;
    }

    int32_t before = py_references(doubt.object);

    doubt.type->dealloc = doubt.dealloc;
    doubt.dealloc(container);
    if (atomic_exchange(&doubt.is_pending, false))
        report(doubt.fault, before - py_references(doubt.object) < (int32_t)holders.all);
}

static void report_after_death(const struct fault *fault, const struct holders *holders)
{
    struct text detail = TEXT_IN(doubt.detail);

    text_add(&detail, fault->detail);
    doubt.fault = *fault;
    doubt.fault.detail = doubt.detail;
    doubt.object = holders->object;
    doubt.visits = holders->most;
    doubt.type = python_extension_type(holders->busiest->type);
    python.Py_IncRef(&doubt.type->object);
    doubt.dealloc = doubt.type->dealloc;
    doubt.type->dealloc = watch_death;
    doubt.is_pending = true;
}

static trace_id suspect_for(const struct py_object *object)
{
    bool is_sure;
    trace_id blamed = python_blame_for(object, &is_sure);

    return blamed || schedule.calls > 1 ? blamed : python_trace_of_call(python_latest_call());
}

static void report_shortage(const struct tallied *entry)
{
    struct py_object *object = entry->object;
    uint32_t references = (uint32_t)py_references(object);
    struct holders holders = {.object = object};
    struct guarded_block block = {0};
    char buffer[sizeof doubt.detail];
    struct text detail = TEXT_IN(buffer);

    text_add(&detail, "has a reference count of ");
    text_add_number(&detail, references);
    text_add(&detail, ", but the references to it number at least ");
    text_add_number(&detail, entry->seen);
    guard_find(object, &block);
    schedule.reports++;
    object->references += REPAIR;

    struct fault fault = {.class = FAULT_MISSING_REFERENCE,
                          .object = {object->type->name, block.made},
                          .used = trace_here(),
                          .flags = JOURNAL_FAULT_NOTICED,
                          .suspects = {suspect_for(object)},
                          .detail = buffer};

    each_container(consider_holder, &holders);
    if (!holders.busiest || holders.all < entry->seen - references) {
        fault_report(&fault);
        return;
    }
    describe_holder(&fault, &holders);
    if (verifying_fully() && !doubt.type)
        report_after_death(&fault, &holders);
    else if (!doubt.is_pending)
        report(fault, holders.most > 1);
}

static void report_dead(struct py_object *object)
{
    struct holders holders = {.object = object};
    struct guarded_block block = {0};
    bool is_guarded = guard_find(object, &block);
    const struct dead_block *dead =
        python_quarantine_find(is_guarded ? block.start : (void *)object);

    /* A field that is not set yet has been reported where its container was tracked. */
    if (!dead && !is_guarded)
        return;

    struct fault fault = {.object = {block.type, block.made},
                          .lost = block.freed,
                          .used = trace_here(),
                          .flags = JOURNAL_FAULT_NOTICED};

    schedule.reports++;
    python_explain_death(&fault, object, dead);
    each_container(consider_holder, &holders);
    if (holders.busiest)
        describe_holder(&fault, &holders);
    fault_report(&fault);
}

static void take_census(void)
{
    tally_clear(&tally);
    each_container(count_from_container, NULL);
    python_script_visit_variables(count_reference);

    /* Reading an object misses the cache, so the second loop reads only the doubtful ones. */
    for (size_t i = 0; i < tally.count; i++) {
        struct py_object *object = tally.entries[i].object;
        bool is_dead = python_is_dead(object);

        if (i + PREFETCH < tally.count)
            __builtin_prefetch(tally.entries[i + PREFETCH].object);
        tally.entries[i].references = is_dead ? 0 : py_references(object);
        if (!is_dead)
            count_from_untracked(object);
    }
    for (const struct tallied *entry = tally.entries; entry < tally.entries + tally.count;
         entry++) {
        if (entry->seen <= (uint32_t)entry->references || schedule.reports == REPORT_LIMIT)
            continue;
        if (python_is_dead(entry->object))
            report_dead(entry->object);
        else if (is_short_of_references(entry))
            report_shortage(entry);
    }
}

void python_census_request(bool is_urgent)
{
    if (is_urgent) {
        schedule.urgently_wanted = CENSUSES_PER_REQUEST;
    } else {
        schedule.calls = schedule.wanted == 0 ? 1 : schedule.calls + 1;
        schedule.wanted = CENSUSES_PER_REQUEST;
    }
}

void python_census_if_due(uint64_t clock)
{
    uint64_t credit = (verifying_fully() ? FULL_CREDIT : FIRST_CREDIT) + clock / BYTES_PER_CREDIT;
    uint64_t spent = schedule.spent;

    if (schedule.reports == REPORT_LIMIT)
        return;
    if (schedule.urgently_wanted > 0 && schedule.urgently_spent < URGENT_CREDIT) {
        schedule.urgently_wanted--;
        take_census();
        schedule.urgently_spent += schedule.spent - spent;
        schedule.spent = spent;
    } else if (schedule.wanted > 0 && spent < credit) {
        schedule.wanted--;
        take_census();
    } else {
        return;
    }
    schedule.calls = 0;
}
