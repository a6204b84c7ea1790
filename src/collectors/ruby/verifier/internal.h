/* What the files of Ruby's verifier share. All of it needs the GVL unless it says otherwise. */
#ifndef GCSTRESS_COLLECTORS_RUBY_VERIFIER_INTERNAL_H
#define GCSTRESS_COLLECTORS_RUBY_VERIFIER_INTERNAL_H

#include "collectors/ruby/verifier/verifier.h"
#include "evidence/verifier.h"

/* slots.c: Ruby's heap, and the layout of the objects in it. */

/* Lists the heap's pages again. It finishes any collection that is under way. */
void slots_refresh(void);

/* The same, but only after a compaction, since may_be_object then takes every word for one. */
void slots_refresh_if_moved(void);

/* The live object in whose slot an address lies, or 0. The heap must not have shrunk since the
 * refresh. Ruby's internal objects do not count. */
VALUE object_at(uintptr_t address);

/* Whether a word could be the address of an object. It needs no refresh, and may err towards yes.
 */
bool may_be_object(uintptr_t word);
void slots_see_object(VALUE object);
void slots_follow_compaction(void);

/* The name of a live object's class, and of a dying object's built-in type. Both last for ever. */
const char *class_name_of(VALUE object);
const char *builtin_name_of(VALUE object);

/* What a T_DATA object wraps. */
struct wrapping {
    void *data;
    const struct data_type *type; /* NULL for untyped data */
    const void *dmark, *dfree;    /* NULL if there is no such function in an extension */
    VALUE variables;              /* from 4.0, the object that has its instance variables; or 0 */
    bool has_marking;             /* by a function, or by a list of offsets */
    bool frees_data, is_embedded;
};

struct wrapping wrapping_of(VALUE object);

/* Whether some of the program's code runs after the sweep that frees this object. */
bool has_finalizer(VALUE object);

/* A run of words. */
struct region {
    enum { STATICS, STRUCT, BLOCK, STACK } kind;
    uintptr_t *words;
    size_t size;           /* in bytes */
    struct holder *holder; /* whose struct it is, or from whose struct pointers lead to it */
    trace_id made;
};

/* blocks.c: the latest blocks that extensions have asked for. */

enum { RECENT_BLOCKS = 16 };

void blocks_attach(const struct module *library);
void blocks_adopt(const struct module *module);

/* Lays the next block that Ruby allocates on this thread to `caller`, or with NULL to nobody. */
void blocks_expect(const void *caller);

/* The block that begins at an address. Its size is 0 if there is none that is known and in use. */
struct region block_at(void *start);
struct region recent_block(size_t index, const void **caller);

/* holders.c: the objects that wrap extensions' structs. */

enum { KNOWN_LIMIT = 24 };

/* How many of a method's receiver and arguments count as used by it. */
enum { HOLDERS_PER_CALL = 3 };

/* An object that wraps an extension's struct. Its record is reused after the object has died. */
struct holder {
    VALUE object; /* 0 once it has died */
    struct holder *newer, *older;
    trace_id made;
    void *data;  /* the struct, when `size` was found */
    size_t size; /* 0 if it is not known */

    /* For barriers.c: the references that need no further write barrier. */
    bool is_new, has_baseline;
    unsigned known_count;
    VALUE known[KNOWN_LIMIT];
};

/* The region of a holder's struct. Its size is 0 if that is not known. */
struct region struct_of(struct holder *holder);

struct holder *holder_of(VALUE object);
struct holder *latest_holder(void);
void holders_touch(VALUE object);
void holders_see_new_object(VALUE object);
void holders_see_dead_object(VALUE object);
void holders_follow_compaction(void);

/* The objects that a holder refers to, as the collector sees it. They last until the next call. */
struct children {
    const VALUE *objects;
    size_t count;
};

struct children children_of(const struct holder *holder);
size_t count_among(struct children children, VALUE object);

/* regions.c: all the memory in which extensions may keep references. */

/* The budget of each_region outside a collection. */
enum { WORDS_PER_LOOK = 1 << 15 };

void regions_adopt(const struct module *module);

/* Visits static variables, the structs of the holders that were used last, and other blocks that
 * extensions have asked for, until `budget` words have been shown. Returns how many were. */
size_t each_region(void (*visit)(const struct region *region), size_t budget);
void each_static_region(void (*visit)(const struct region *region));

/* Where a region's words are after a collection, or NULL if it has been freed. */
uintptr_t *region_words_now(const struct region *region);

/* Fills in the fault's holder for one word of a region. `type` is the class of its holder. */
void describe_holder(struct fault *fault, const struct region *region, size_t index,
                     const char *type);

/* history.c: where objects were made and where references were stored. It knows little of that
 * unless STRESS_VERIFY is full, and gives NO_TRACE for the rest. */

void history_see_new_object(VALUE object);
void history_see_dead_object(VALUE object);
void history_follow_compaction(void);
trace_id birth_of(VALUE object);

/* Takes `method` for the storer of each reference that has appeared since the last look. Given
 * NULL, it takes the extension's code that has called Ruby from outside a method since then, if
 * any. */
void history_look_for_stores(const struct ruby_method *method);

/* The same for the latest holders, where it is not known who has stored to them. */
void history_accept_stores(void);

/* After a compaction: a reference that the collector has updated keeps its storer. */
void history_accept_updates(void);
void history_see_call_outside_method(void);
trace_id storer_of(const uintptr_t *word);

/* The same as a suspect. A store has no line, so it takes the line that made the object, if that
 * lies in the same function. */
trace_id storing_line(trace_id store, trace_id made);

/* stack.c */

/* Watches the pointers into objects on this thread's stack, from the caller's frame outwards. */
void stack_watch(void);

/* The bytes from an address to the end of its frame, or 0 if it is not on this thread's stack. */
size_t stack_bytes_from(const void *address);

/* The rest needs no GVL. */
const void *function_around(const void *address);
bool is_same_function(const void *a, const void *b);

/* The innermost function of an extension that was on both stacks, from one and the same caller. It
 * is given at its line in `earlier`. */
trace_id common_function(trace_id earlier, trace_id later);

/* barriers.c */

void barriers_attach(const struct module *home);
void barriers_adopt(const struct module *module);

/* Accepts what the latest holders hold so far, if they are new. */
void barriers_accept_new_holders(void);
bool is_protected(const struct holder *holder);

/* Reports each reference in a holder's struct that was stored with no barrier. */
void barriers_check(const struct region *region);

/* stale.c */

/* Begins to watch the words of a region that refer to objects. */
void stale_watch(const struct region *region);

/* Names the function that has a pointer into a watched object. */
void stale_set_borrower(VALUE object, trace_id borrower);

void stale_see_dead_object(VALUE object);
void stale_follow_compaction(void);

/* At the end of a sweep: tags each watched word whose object has died or moved. */
void stale_tag(trace_id collection);
void stale_forget(void);

#endif
