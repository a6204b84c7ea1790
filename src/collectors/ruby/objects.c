#include "collectors/ruby/objects.h"

#include "collectors/ruby/api.h"
#include "collectors/ruby/verifier/verifier.h"
#include "core/charge.h"
#include "evidence/poison.h"
#include "journal/writer.h"

/* 3.1 has only the smallest slots. In 3.2 to 4.0 their sizes double up to the largest. */
enum { SMALLEST_SLOT = 40, LARGEST_SLOT = 640 };

/* From rstring.h and rarray.h, 3.1 to 4.0. An interned string is read once more, to unlist it. */
enum { STRING_NOT_EMBEDDED = 1 << 13, STRING_INTERNED = 1 << 29, ARRAY_EMBEDDED = 1 << 13 };

/* These hooks are gone before there is a second Ractor, so the GVL guards everything here. */
static uint64_t counted;
static bool header_charged;
static VALUE ractor_class;
static void (*ractor_is_coming)(void);

static size_t slot_size(VALUE object)
{
    return ruby.rb_gc_obj_slot_size ? ruby.rb_gc_obj_slot_size(object) : SMALLEST_SLOT;
}

static void charge_object(VALUE object)
{
    size_t size = slot_size(object);

    counted++;
    if (header_charged) {
        header_charged = false;
        charge_rest(size - sizeof(struct object_header), NULL);
    } else {
        charge(size, NULL);
    }
}

static void on_new_object(VALUE unused, void *event)
{
    (void)unused;
    VALUE object = ruby.rb_tracearg_object(event);
    const struct object_header *header = (const struct object_header *)object;

    if (ruby_verifier_is_on)
        ruby_verifier_see_new_object(object);
    if (!this_thread.uncounted)
        charge_object(object);
    if ((header->flags & T_MASK) == T_DATA && header->klass &&
        ruby.rb_obj_is_kind_of(object, ractor_class) != QFALSE)
        ractor_is_coming();
}

/* Ruby clears a dead object's flags, and the shim poisons its buffer. That leaves the short strings
 * and arrays that keep their contents in the slot, and Ruby does not read those to free them. */
static void on_dead_object(VALUE unused, void *event)
{
    (void)unused;
    VALUE object = ruby.rb_tracearg_object(event);
    struct object_header *header = (struct object_header *)object;

    if (ruby_verifier_is_on)
        ruby_verifier_see_dead_object(object);
    if (!poisoning)
        return;
    if ((header->flags & (T_MASK | STRING_NOT_EMBEDDED | STRING_INTERNED)) == T_STRING ||
        (header->flags & (T_MASK | ARRAY_EMBEDDED)) == (T_ARRAY | ARRAY_EMBEDDED))
        poison_fill(header + 1, POISON_DEAD, slot_size(object) - sizeof *header);
}

void ruby_objects_start(void (*before_ractor)(void))
{
    ractor_is_coming = before_ractor;
    ractor_class = ruby.rb_path2class("Ractor");
    ruby.rb_gc_register_mark_object(ractor_class);
    ruby.rb_add_event_hook2(on_new_object, EVENT_NEWOBJ, ruby.nil, HOOK_SAFE | HOOK_RAW_ARG);
    if ((poisoning || ruby_verifier_is_on) && ruby.knows_layout)
        ruby.rb_add_event_hook2(on_dead_object, EVENT_FREEOBJ, ruby.nil, HOOK_SAFE | HOOK_RAW_ARG);
}

void ruby_objects_stop(void)
{
    ruby.rb_remove_event_hook(on_new_object);
    ruby.rb_remove_event_hook(on_dead_object);
}

void ruby_objects_skip_free_slots(void)
{
    enum { FEWEST = 8, STRIDE = 7, PERIOD = 31 };
    static const struct data_type filler = {.name = "gcstress"};
    static unsigned step;

    /* These show in GC.stat, so they are only for the most thorough runs. */
    if (!poisoning || !ruby_objects_are_all_points())
        return;

    long largest = ruby.rb_gc_obj_slot_size ? LARGEST_SLOT : SMALLEST_SLOT;
    /* Where the slots of a size run out, Ruby must add some, and not collect. */
    VALUE was_disabled = ruby.rb_gc_disable();

    step = (step + STRIDE) % PERIOD;
    for (unsigned slots = FEWEST + step; slots > 0; slots--) {
        ruby.rb_data_typed_object_wrap(0, NULL, &filler);
        for (long smaller = SMALLEST_SLOT; smaller < largest; smaller *= 2)
            ruby.rb_str_tmp_new(smaller);
    }
    if (was_disabled == QFALSE)
        ruby.rb_gc_enable();
}

uint64_t ruby_objects_counted(void)
{
    return counted;
}

bool ruby_objects_charge_ahead(const void *caller)
{
    if (header_charged)
        return false;
    header_charged = true;
    charge(sizeof(struct object_header), caller);
    return true;
}

bool ruby_objects_are_all_points(void)
{
    return journal->factor != 0 && journal->factor <= sizeof(struct object_header);
}
