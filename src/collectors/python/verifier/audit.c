/* An audit counts the references among the objects near a call's arguments, before and after the
 * call. If those to an object have grown by more than its count, the call is blamed for it. That is
 * no proof, since the call may have released a reference from further away. It only names the
 * suspect, once a census or a trap has proved that this object's count is wrong. */
#include "collectors/python/ring.h"
#include "collectors/python/verifier/verifier.h"

enum {
    DEPTH = 3,
    OBJECTS = 256,   /* no container is read once the tally has this many */
    REFERENCES = 64, /* of one container */
    BLAME_BITS = 16,
};

/* A later object with the same hash takes an earlier one's place, unless that one is sure. */
static struct blame {
    const struct py_object *object;
    const void *function;
    trace_id call; /* set if it is sure */
} blames[1 << BLAME_BITS];

static struct tally before, after;

/* A call inside an audited one is part of that one. */
static bool is_auditing;

static struct blame *blame_of(const struct py_object *object)
{
    return &blames[(uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BLAME_BITS)];
}

trace_id python_blame_for(const struct py_object *object, bool *is_sure)
{
    const struct blame *blame = blame_of(object);

    if (!object || blame->object != object)
        return NO_TRACE;
    *is_sure = blame->call != NO_TRACE;
    return *is_sure ? blame->call : trace_of_function(blame->function);
}

struct reading {
    struct tally *tally;
    unsigned char depth;
    unsigned references;
};

static int count_reference(struct py_object *object, void *data)
{
    struct reading *reading = data;
    struct tallied *entry = object ? tally_enter(reading->tally, object) : NULL;

    if (entry && entry->seen++ == 0 && entry->depth == 0)
        entry->depth = reading->depth;
    return ++reading->references >= REFERENCES;
}

/* The tp_traverse of a dictionary leaves out keys that are strings. */
static void read_dictionary(struct py_object *dictionary, struct reading *reading)
{
    struct py_object *key, *value;

    for (ssize_t position = 0; python.PyDict_Next(dictionary, &position, &key, &value);)
        if (count_reference(key, reading) | count_reference(value, reading))
            break;
}

/* An object with no tp_traverse may still keep an argument. */
static void read_words(struct py_object *object, struct reading *reading)
{
    struct py_object **words = (struct py_object **)object;

    for (size_t i = sizeof *object / sizeof(void *);
         i < (size_t)object->type->basic_size / sizeof(void *); i++)
        if (tally_find(&before, words[i]))
            count_reference(words[i], reading);
}

static void read_object(struct tally *tally, size_t index)
{
    struct py_object *object = tally->entries[index].object;
    struct reading reading = {tally, (unsigned char)(tally->entries[index].depth + 1), 0};
    const struct py_type *type = object->type;

    tally->entries[index].is_read = true;
    if (type == py_types.dict)
        read_dictionary(object, &reading);
    else if (type->flags & PY_TPFLAGS_TYPE_SUBCLASS || type == py_types.function)
        return;
    else if (type == py_types.tuple ||
             (type->flags & PY_TPFLAGS_HAVE_GC && !type->is_gc && py_is_tracked(object)))
        type->traverse(object, count_reference, &reading);
    else if (tally->entries[index].is_new && type->item_size == 0 && type != py_types.string)
        read_words(object, &reading);
}

static void enter_arguments(struct tally *tally, const struct audited_call *call)
{
    tally_clear(tally);
    for (size_t i = 0; i < call->count; i++) {
        struct tallied *entry = call->arguments[i] ? tally_enter(tally, call->arguments[i]) : NULL;

        if (entry)
            entry->depth = 1;
    }
}

static bool is_mortal(const struct py_object *object)
{
    return !python_is_dead(object) && py_references(object) > 0;
}

bool python_audit_before(const struct audited_call *call)
{
    if (is_auditing)
        return false;
    is_auditing = true;
    enter_arguments(&before, call);
    for (size_t i = 0; i < before.count && before.count < OBJECTS; i++)
        if (before.entries[i].depth <= DEPTH && is_mortal(before.entries[i].object))
            read_object(&before, i);
    for (struct tallied *entry = before.entries; entry < before.entries + before.count; entry++)
        if (is_mortal(entry->object))
            entry->references = py_references(entry->object);
    return true;
}

/* Reads the same containers again, and those that seem to have been made by the call. */
static void count_again(const struct audited_call *call, struct py_object *result)
{
    enter_arguments(&after, call);
    count_reference(result, &(struct reading){&after, 1, 0});
    for (size_t i = 0; i < after.count; i++) {
        struct tallied *entry = &after.entries[i];
        const struct tallied *earlier = tally_find(&before, entry->object);

        if (!is_mortal(entry->object))
            continue;
        entry->is_new = !earlier && py_references(entry->object) == 1;
        if (earlier ? earlier->is_read : entry->is_new && after.count < before.count + OBJECTS)
            read_object(&after, i);
    }
}

static bool has_lost_references(const struct tallied *entry)
{
    const struct tallied *earlier = tally_find(&before, entry->object);

    if (python_is_dead(entry->object))
        return earlier != NULL;
    return earlier && py_references(entry->object) >= 0 &&
           py_references(entry->object) - earlier->references <
               (int32_t)(entry->seen - earlier->seen);
}

void python_audit_after(const struct audited_call *call, struct py_object *result, bool may_urge)
{
    struct place place = {.native = (const char *)call->function + 1};

    count_again(call, result);
    /* Its earlier owner is out of sight, so the result may be new or may be borrowed. */
    if (result && !tally_find(&before, result) && blame_of(result)->call == NO_TRACE)
        *blame_of(result) = (struct blame){result, call->function, NO_TRACE};
    for (const struct tallied *entry = after.entries; entry < after.entries + after.count;
         entry++) {
        if (!has_lost_references(entry))
            continue;
        if (!place.script)
            verifier_locate(&place);
        *blame_of(entry->object) = (struct blame){entry->object, NULL, trace_of_place(&place)};
        if (may_urge)
            python_census_request(true);
    }
    is_auditing = false;
}
