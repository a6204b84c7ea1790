#include "collectors/node/addons.h"
#include "platform/compiler.h"
#include "platform/pages.h"

#include <stdlib.h>
#include <string.h>

/* A callback's `info` points into the frame that called the addon. Whatever its layout, that frame
 * does not change while the callback runs, and another callback leaves other bytes there. */
enum { INFO_BYTES = 64, INFO_DISTANCE = 1 << 20, PATH_BYTES = 1024 };

/* V8's frames between a call that runs JavaScript and a call back into an addon take more. */
enum { LEAST_NESTING_BYTES = 256 };

struct script_line {
    int line; /* 0 if there is none */
    char path[PATH_BYTES];
};

static THREAD_LOCAL struct callback {
    const char *info, *function;
    char info_bytes[INFO_BYTES];
    uintptr_t place_depth;  /* the stack's address at its latest place */
    uintptr_t script_depth; /* the same, where it last ran JavaScript; 0 if it has not */
    bool is_described;
    struct script_line own, unknown; /* the second is for a place that may be in another callback */
} * latest;

static bool lies_on_stack(const char *info)
{
    return (uintptr_t)info - (uintptr_t)__builtin_frame_address(0) < INFO_DISTANCE;
}

static bool has_record(void)
{
    return latest || (latest = pages_carve(sizeof *latest));
}

void node_script_enter(const void *info, const void *function)
{
    if (!has_record())
        return;
    latest->info = lies_on_stack(info) ? info : NULL;
    latest->function = function;
    latest->place_depth = UINTPTR_MAX;
    latest->script_depth = 0;
    latest->is_described = false;
    if (latest->info)
        memcpy(latest->info_bytes, info, INFO_BYTES);
}

void node_script_run(void)
{
    if (latest)
        latest->script_depth = latest->place_depth;
}

/* Node names an ES module by its URL, in which it has escaped every percent sign. */
static void turn_url_into_path(char *name)
{
    static const char scheme[] = "file://";

    if (strncmp(name, scheme, strlen(scheme)) != 0)
        return;
    for (const char *from = name + strlen(scheme); *from; from++) {
        if (from[0] == '%' && from[1] && from[2]) {
            *name++ = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        } else {
            *name++ = *from;
        }
    }
    *name = '\0';
}

static bool is_in_latest_callback(void)
{
    return latest && lies_on_stack(latest->info) &&
           memcmp(latest->info, latest->info_bytes, INFO_BYTES) == 0;
}

static void copy_line(const struct script_line *found, struct place *place)
{
    place->line = found->line;
    place->script = found->line ? found->path : NULL;
}

void node_script_recall(struct place *place)
{
    if (!is_in_latest_callback())
        return;
    if (latest->is_described && latest->script_depth == 0)
        copy_line(&latest->own, place);
    place->call = latest->function ? latest->function + 1 : NULL;
}

/* JavaScript that a callback runs may call another function of an addon, from another line. That
 * function need not announce itself, but it runs deeper in the stack. */
void node_script_describe(struct isolate *isolate, struct napi_env *env, struct place *place)
{
    uintptr_t depth = (uintptr_t)__builtin_frame_address(0);

    if (!has_record())
        return;

    bool is_own = is_in_latest_callback() && depth + LEAST_NESTING_BYTES >= latest->script_depth;
    struct script_line *found = is_own ? &latest->own : &latest->unknown;

    if (!is_own || !latest->is_described) {
        found->line = v8_current_line(isolate, env, found->path, sizeof found->path);
        turn_url_into_path(found->path);
    }
    if (is_own) {
        latest->is_described = true;
        latest->place_depth = depth;
    }
    copy_line(found, place);
}
