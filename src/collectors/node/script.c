#include "collectors/node/addons.h"
#include "platform/compiler.h"
#include "platform/pages.h"

#include <stdlib.h>
#include <string.h>

/* A callback's `info` points into the frame that called the addon. Whatever its layout, that frame
 * does not change while the callback runs, and another callback leaves other bytes there. */
enum { INFO_BYTES = 64, INFO_DISTANCE = 1 << 20, PATH_BYTES = 1024 };

static THREAD_LOCAL struct callback {
    const char *info, *function;
    char info_bytes[INFO_BYTES];
    bool described;
    int line;
    char path[PATH_BYTES];
} * latest;

static bool lies_on_stack(const char *info)
{
    return (uintptr_t)info - (uintptr_t)__builtin_frame_address(0) < INFO_DISTANCE;
}

void node_script_enter(const void *info, const void *function)
{
    if (!latest && !(latest = pages_carve(sizeof *latest)))
        return;
    latest->info = lies_on_stack(info) ? info : NULL;
    latest->function = function;
    latest->described = false;
    if (latest->info)
        memcpy(latest->info_bytes, info, INFO_BYTES);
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

static void copy_line(struct place *place)
{
    place->line = latest->line;
    place->script = latest->line ? latest->path : NULL;
}

void node_script_recall(struct place *place)
{
    if (!is_in_latest_callback())
        return;
    if (latest->described)
        copy_line(place);
    place->call = latest->function ? latest->function + 1 : NULL;
}

void node_script_describe(struct isolate *isolate, struct napi_env *env, struct place *place)
{
    if (!is_in_latest_callback())
        node_script_enter(NULL, NULL);
    if (!latest)
        return;
    if (!latest->described) {
        latest->line = v8_current_line(isolate, env, latest->path, sizeof latest->path);
        turn_url_into_path(latest->path);
    }
    latest->described = true;
    copy_line(place);
}
