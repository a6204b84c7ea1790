/* A program that allocates from libgc. Its argument names what it does; it prints figures or
 * fails. */
#include "../../programs/check.h"

#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <dlfcn.h>
#include <errno.h>
#include <gc/gc.h>
#include <gc/gc_disclaim.h>
#include <gc/gc_inline.h>
#include <gc/gc_pthread_redirects.h>
#include <gc/gc_typed.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void allocate(int count)
{
    for (int i = 0; i < count; i++)
        CHECK(GC_MALLOC(16));
}

static void print_collections_of(void (*run)(void))
{
    GC_word before = GC_get_gc_no();

    run();
    printf("%lu\n", (unsigned long)(GC_get_gc_no() - before));
}

static void plain(void)
{
    allocate(100);
}

static void disabled(void)
{
    GC_disable();
    allocate(100);
}

static void manual(void)
{
    GC_set_disable_automatic_collection(1);
    allocate(100);
}

static void *allocate_as_a_stranger(void *unused)
{
    for (int i = 0; i < 100; i++)
        CHECK(GC_MALLOC_UNCOLLECTABLE(16));
    return unused;
}

static void unregistered(void)
{
    pthread_t stranger;

    CHECK(pthread_create(&stranger, NULL, allocate_as_a_stranger, NULL) == 0);
    pthread_join(stranger, NULL);
}

static int refuse(void)
{
    return 1;
}

static void refused(void)
{
    GC_set_stop_func(refuse);
    allocate(100);
}

static __attribute__((noinline)) void *helper(void)
{
    void *object = GC_MALLOC(16);

    CHECK(object);
    return object;
}

static void through_a_helper(void)
{
    static void *volatile kept;

    for (int i = 0; i < 100; i++)
        kept = helper();
    kept = helper();
    CHECK(kept);
}

static int cycles_heard;

static void hear(GC_EventType event)
{
    cycles_heard += event == GC_EVENT_END;
    errno = EDOM;
}

static void listener(void)
{
    CHECK(!GC_get_on_collection_event());
    allocate(1);
    GC_set_on_collection_event(hear);
    errno = 0;
    allocate(99);
    CHECK(errno == 0);
    CHECK(GC_get_on_collection_event() == hear && cycles_heard == 99);
}

static void ignore(void *object, void *data)
{
    (void)object, (void)data;
}

static void allocate_in_notifier(void)
{
    allocate(1);
}

/* libgc calls the notifier after each collection for as long as a finalizer waits. */
static void notifier(void)
{
    GC_set_finalize_on_demand(1);
    GC_set_finalizer_notifier(allocate_in_notifier);
    for (int i = 0; i < 100; i++)
        GC_register_finalizer(GC_malloc(16), ignore, NULL, NULL, NULL);
    CHECK(GC_invoke_finalizers() > 0);
}

static void forked(void)
{
    int status;

    if (fork() == 0) {
        print_collections_of(plain);
        exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
    plain();
}

#define COUNTS(bytes, request)                                                                     \
    do {                                                                                           \
        uint64_t before = clock_now();                                                             \
        CHECK((request, clock_now() - before == (bytes)));                                         \
    } while (0)

static uint64_t (*clock_now)(void);
static int finalizers_counted;

static void count_in_finalizer(void *object, void *data)
{
    void *volatile block;

    (void)object, (void)data;
    COUNTS(24, block = malloc(24));
    free(block);
    finalizers_counted++;
}

static void bytes(void)
{
    void *(*found)(size_t) = (void *(*)(size_t))dlsym(RTLD_DEFAULT, "GC_malloc");
    GC_descr layout = GC_make_descriptor(&(GC_word){1}, 1);
    void *object;

    clock_now = (uint64_t(*)(void))dlsym(RTLD_DEFAULT, "gcstress_bytes");
    for (size_t size = 24; size < 1000000; size *= 20) {
        COUNTS(size, object = GC_malloc(size));
        COUNTS(3 * size, GC_realloc(object, 3 * size));
        COUNTS(size, GC_realloc(NULL, size));
        COUNTS(size, found(size));
        COUNTS(size, GC_malloc_atomic(size));
        COUNTS(size, GC_malloc_uncollectable(size));
        COUNTS(size, GC_malloc_ignore_off_page(size));
        COUNTS(size, GC_memalign(64, size));
        COUNTS(size, GC_posix_memalign(&object, 64, size));
        COUNTS(size, GC_malloc_explicitly_typed(size, layout));
        COUNTS(5 * size, GC_calloc_explicitly_typed(5, size, layout));
        COUNTS(size, GC_debug_malloc(size, __FILE__, __LINE__));
    }
    COUNTS(5, GC_strdup("tide"));
    COUNTS(3, GC_strndup("tide", 2));
    COUNTS(40, object = GC_malloc_many(40));
    CHECK(!GC_NEXT(object) && GC_size(object) >= 40);
    COUNTS(48, GC_generic_malloc_many(48, GC_I_PTRFREE, &object));
    CHECK(!GC_NEXT(object) && GC_size(object) == 48);

    for (int i = 0; i < 20; i++)
        GC_register_finalizer(GC_malloc(16), count_in_finalizer, NULL, NULL, NULL);
    GC_gcollect();
    CHECK(finalizers_counted > 0);
}

static __attribute__((noinline)) GC_hidden_pointer hidden(void *(*make)(size_t), size_t size)
{
    return GC_HIDE_POINTER(memset(make(size), 1, size));
}

static __attribute__((noinline)) int byte_of(GC_hidden_pointer object)
{
    return ((unsigned char *)GC_REVEAL_POINTER(object))[20];
}

/* Prints a byte of a dead object: small ones with and without a neighbour, and a large one. */
/* Writes to one of many dead objects, whose block a live one keeps in use. */
static void written_byte(void)
{
    static void *volatile neighbour;
    volatile GC_hidden_pointer dead[20];

    GC_disable();
    for (int i = 0; i < 20; i++) {
        dead[i] = hidden(GC_malloc, 40);
        neighbour = GC_malloc(40);
    }
    GC_enable();
    CHECK(neighbour && GC_MALLOC(500));
    for (int i = 0; i < 20; i++) {
        if (byte_of(dead[i]) != 1) {
            *(volatile char *)GC_REVEAL_POINTER(dead[i]) = 1;
            break;
        }
    }
    CHECK(GC_MALLOC(500));
}

/* Some of its objects look like poison. */
static void every_filling(void)
{
    static void *volatile kept[8];

    for (int i = 0; i < 1024; i++)
        kept[i % 8] = memset(GC_MALLOC_ATOMIC(120), i, 120);
    CHECK(kept[0]);
}

static void dead_bytes(void)
{
    static void *volatile neighbour;
    static const size_t sizes[] = {40, 700, 100000};

    for (int atomic = 0; atomic < 2; atomic++) {
        for (int i = 0; i < 3; i++) {
            void *(*make)(size_t) = atomic ? GC_malloc_atomic : GC_malloc;

            neighbour = make(40);

            /* The loader's data may point at one object, if that starts a mapping. */
            GC_disable();
            volatile GC_hidden_pointer dead[] = {hidden(make, sizes[i]), hidden(make, sizes[i])};
            GC_enable();

            neighbour = GC_MALLOC_UNCOLLECTABLE(8);
            printf("%d\n", byte_of(dead[byte_of(dead[0]) == 1]));
        }
    }
    CHECK(neighbour);
}

enum { WATCHED = 512 };
static GC_hidden_pointer watched[WATCHED];

static __attribute__((noinline)) void litter_the_stack(void)
{
    void *volatile objects[WATCHED];

    GC_disable();
    for (int i = 0; i < WATCHED; i++) {
        watched[i] = GC_HIDE_POINTER(objects[i] = GC_MALLOC(32));
        GC_general_register_disappearing_link((void **)&watched[i], objects[i]);
    }
    GC_enable();
}

static void print_survivors(void)
{
    int alive = 0;

    for (int i = 0; i < WATCHED; i++)
        alive += watched[i] != 0;
    printf("%d\n", alive);
}

static void litter_and_allocate(void)
{
    litter_the_stack();
    CHECK(GC_MALLOC(8));
    print_survivors();
}

static void litter_and_collect(void)
{
    GC_gcollect();
    litter_the_stack();
    GC_gcollect();
    print_survivors();
}

/* Each object starts a mapping of its own, at the address where some other mapping ends. */
static void start_mappings_and_allocate(void)
{
    GC_disable();
    for (int i = 0; i < 32; i++) {
        CHECK(GC_expand_hp(1 << 20));
        watched[i] = hidden(GC_malloc_atomic, (1 << 20) - 16);
        GC_general_register_disappearing_link((void **)&watched[i], GC_REVEAL_POINTER(watched[i]));
    }
    GC_enable();
    CHECK(GC_MALLOC(8));
    print_survivors();
}

struct node {
    struct node *next;
    long *number;
};

static _Atomic int finalized;

static void check_node(void *object, void *data)
{
    CHECK(*((struct node *)object)->number == (long)data);
    CHECK(GC_MALLOC(8));
    finalized++;
}

static void check_disclaimed(void *object, void *data)
{
    CHECK(*(void **)object == data);
}

static void *build_lists(void *unused)
{
    static const struct GC_finalizer_closure closure = {check_disclaimed, &finalized};
    GC_descr layout = GC_make_descriptor(&(GC_word){3}, 2);
    struct node *list = NULL;

    for (long i = 0; i < 150; i++) {
        struct node *node =
            i % 2 ? GC_MALLOC(sizeof *node) : GC_malloc_explicitly_typed(sizeof *node, layout);

        *node = (struct node){i % 10 ? list : NULL, GC_MALLOC_ATOMIC(i % 7 ? 8 : 5000)};
        *node->number = i;
        GC_register_finalizer_no_order(node, check_node, (void *)i, NULL, NULL);
        list = node;
        for (long expected = i; node; node = node->next)
            CHECK(*node->number == expected--);
        GC_FREE(GC_MALLOC(i % 5 ? 64 : 20000));
    }

    void *volatile *disclaimed = GC_finalized_malloc(sizeof *disclaimed, &closure);

    *disclaimed = &finalized;
    allocate(10);
    return unused;
}

static void threads(void)
{
    pthread_t others[3];

    GC_init_finalized_malloc();
    for (int i = 0; i < 3; i++)
        CHECK(GC_pthread_create(&others[i], NULL, build_lists, NULL) == 0);
    for (int i = 0; i < 3; i++)
        GC_pthread_join(others[i], NULL);
    CHECK(finalized > 300);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } uses[] = {
        {"plain", plain},
        {"through_a_helper", through_a_helper},
        {"disabled", disabled},
        {"manual", manual},
        {"unregistered", unregistered},
        {"refused", refused},
        {"listener", listener},
        {"notifier", notifier},
        {"forked", forked},
        {"bytes", bytes},
        {"dead_bytes", dead_bytes},
        {"written_byte", written_byte},
        {"every_filling", every_filling},
        {"threads", threads},
        {"litter_and_allocate", litter_and_allocate},
        {"start_mappings_and_allocate", start_mappings_and_allocate},
        {"litter_and_collect", litter_and_collect},
    };

    GC_INIT();
    for (size_t i = 0; count == 2 && i < sizeof uses / sizeof *uses; i++) {
        if (strcmp(arguments[1], uses[i].name) == 0) {
            print_collections_of(uses[i].run);
            return 0;
        }
    }
    return 2;
}
