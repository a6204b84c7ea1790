/* The objects that wrap extensions' structs, listed from the one that was used last. */
#include "allocator/backing.h"
#include "collectors/ruby/extensions.h"
#include "collectors/ruby/verifier/internal.h"
#include "core/thread.h"
#include "evidence/guard.h"
#include "platform/map.h"
#include "platform/pages.h"

enum { CHILDREN_LIMIT = 1 << 16 };
enum { FILTER_SIZE = 1 << 18, FILTER_GRAIN = 32 };

/* Set as an extension calls Ruby, until Ruby makes the object that it has asked for. */
static THREAD_LOCAL bool expects_holder;

static struct map holders;
static struct holder *latest, *unused_holders;

/* How many holders lie at addresses with this remainder. A sweep reads it in order, and so saves
 * a miss in the cache for each dead object that is no holder. */
static uint32_t *count_near(VALUE object)
{
    static uint32_t counts[FILTER_SIZE];

    return &counts[object / FILTER_GRAIN % FILTER_SIZE];
}

static bool list_holder(struct holder *holder, VALUE object)
{
    bool is_listed = map_put(&holders, object, (uintptr_t)holder);

    *count_near(object) += is_listed;
    return is_listed;
}

static void unlist_holder(VALUE object)
{
    map_remove(&holders, object);
    --*count_near(object);
}

struct region struct_of(struct holder *holder)
{
    struct wrapping wrapping = wrapping_of(holder->object);
    struct region region = {.words = wrapping.data};

    if (wrapping.is_embedded) {
        region.size =
            ruby.rb_gc_obj_slot_size(holder->object) - ((uintptr_t)wrapping.data - holder->object);
    } else if (guard_holds(wrapping.data) || wrapping.data != holder->data || holder->size == 0) {
        region = block_at(wrapping.data);
    } else if (wrapping.frees_data) {
        /* The struct may have shrunk in place. One that the holder does not own may be gone. */
        size_t usable = forward.malloc_usable_size(wrapping.data);

        region.size = holder->size < usable ? holder->size : usable;
    }
    holder->data = wrapping.data;
    holder->size = region.size;
    region.kind = STRUCT;
    region.holder = holder;
    return region;
}

void ruby_verifier_see_wrap(const void *caller, bool makes_struct)
{
    const struct ruby_method *method = ruby_running_method();

    if (method && !extension_holds(caller))
        caller = ruby_method_address(method);
    bool is_watched = verifying_fully() || !ruby_running_call_is_skipped();

    expects_holder = is_watched && (verifying_fully() || ruby_extension_is_under_test(caller));
    blocks_expect(is_watched && makes_struct ? caller : NULL);
}

static void unlink_holder(struct holder *holder)
{
    *(holder->newer ? &holder->newer->older : &latest) = holder->older;
    if (holder->older)
        holder->older->newer = holder->newer;
}

static void link_holder(struct holder *holder)
{
    holder->newer = NULL;
    holder->older = latest;
    if (latest)
        latest->newer = holder;
    latest = holder;
}

static trace_id trace_new_holder(void)
{
    struct place place = {0};

    if (verifying_fully())
        return trace_here();
    verifier_locate(&place);
    return trace_of_place(&place);
}

void holders_see_new_object(VALUE object)
{
    if (!expects_holder || (((const struct object_header *)object)->flags & T_MASK) != T_DATA)
        return;
    expects_holder = false;

    struct holder *holder = unused_holders ? unused_holders : pages_carve(sizeof *holder);

    if (!holder || !list_holder(holder, object))
        return;
    if (holder == unused_holders)
        unused_holders = holder->older;
    *holder = (struct holder){.object = object, .made = trace_new_holder(), .is_new = true};
    link_holder(holder);
}

struct holder *holder_of(VALUE object)
{
    return *count_near(object) != 0 ? (struct holder *)map_get(&holders, object) : NULL;
}

struct holder *latest_holder(void)
{
    return latest;
}

void holders_touch(VALUE object)
{
    struct holder *holder = holder_of(object);

    blocks_expect(NULL);
    if (holder) {
        unlink_holder(holder);
        link_holder(holder);
    }
}

void holders_see_dead_object(VALUE object)
{
    bool is_data = (((const struct object_header *)object)->flags & T_MASK) == T_DATA;
    struct holder *holder = is_data ? holder_of(object) : NULL;

    if (!holder)
        return;
    unlist_holder(object);
    unlink_holder(holder);
    holder->object = 0;
    holder->older = unused_holders;
    unused_holders = holder;
}

/* No object moves into a slot that another has left in the same compaction. */
void holders_follow_compaction(void)
{
    for (struct holder *holder = latest; holder; holder = holder->older) {
        VALUE object = ruby.rb_gc_location(holder->object);

        if (object != holder->object) {
            unlist_holder(holder->object);
            list_holder(holder, object);
            holder->object = object;
        }
        holder->has_baseline = false;
    }
}

static void add_child(VALUE child, void *data)
{
    struct children *children = data;

    if (children->count < CHILDREN_LIMIT)
        ((VALUE *)children->objects)[children->count++] = child;
}

struct children children_of(const struct holder *holder)
{
    static VALUE *objects;
    struct children children = {
        objects ? objects : (objects = pages_map(CHILDREN_LIMIT * sizeof(VALUE))), 0};

    VALUE variables = wrapping_of(holder->object).variables;

    if (objects)
        ruby.rb_objspace_reachable_objects_from(holder->object, add_child, &children);
    if (objects && variables)
        ruby.rb_objspace_reachable_objects_from(variables, add_child, &children);
    return children;
}

size_t count_among(struct children children, VALUE object)
{
    size_t count = 0;

    for (size_t i = 0; i < children.count; i++)
        count += children.objects[i] == object;
    return count;
}
