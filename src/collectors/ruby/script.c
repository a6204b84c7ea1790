#include "collectors/ruby/script.h"

#include "collectors/ruby/api.h"
#include "platform/map.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

enum origin {
    ORIGIN_NONE, /* a method in C */
    ORIGIN_USER,
    ORIGIN_BUILT_IN,
    ORIGIN_LIBRARY,
    ORIGIN_WRAPPER, /* a library's file that has called an extension */
};

/* Ruby works out the line of every frame that it is asked for, and a few frames decide most places.
 * So it is asked for more only when needed. A user's line beyond FRAME_LIMIT is not found. */
enum { FEW_FRAMES = 6, FRAME_LIMIT = 256, RECENT_CODE = 512 };
static const int frame_limits[] = {3, 8, 24, FRAME_LIMIT};

static VALUE frames[FRAME_LIMIT];
static int lines[FRAME_LIMIT];

/* What is known of the method or block that a frame runs. Its address identifies it only until Ruby
 * collects. */
static struct code {
    VALUE address;
    size_t collections;
    enum origin origin;
    bool is_require;
} recent[RECENT_CODE];

static struct map wrappers;
static char working_folder[PATH_MAX];
static bool booted;

static const char *text_of(VALUE string)
{
    return ruby.rb_string_value_ptr(&string);
}

/* It looks for a version, as in gems/rake-13.0.6/, since a folder of projects may be called gems.
 */
static bool is_in_a_gem(const char *path)
{
    for (const char *name = path; (name = strstr(name, "/gems/"));) {
        name += strlen("/gems/");
        for (; *name && *name != '/'; name++)
            if (name[0] == '-' && name[1] >= '0' && name[1] <= '9')
                return true;
    }
    return false;
}

static bool is_installed(const char *path)
{
    static const char *const folders[] = {
        "/lib/ruby/",       "/lib64/ruby/",           "-linux-gnu/ruby/", "/share/ruby/",
        "/share/rubygems/", "/rubygems-integration/", "/bundler/gems/",
    };
    size_t length = strlen(working_folder);

    /* Whoever works inside a gem's folder is testing that gem. */
    if (strncmp(path, working_folder, length) == 0 && path[length] == '/')
        path += length;
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (strstr(path, folders[i]))
            return true;
    return is_in_a_gem(path);
}

static enum origin origin_of(const char *path)
{
    if (strncmp(path, "<internal:", strlen("<internal:")) == 0)
        return ORIGIN_BUILT_IN;
    if (!is_installed(path))
        return ORIGIN_USER;
    return map_get(&wrappers, hash_string(0, path)) ? ORIGIN_WRAPPER : ORIGIN_LIBRARY;
}

/* NULL for a method in C. */
static const char *path_of(int frame)
{
    VALUE path = ruby.rb_profile_frame_path(frames[frame]);

    return path != ruby.nil ? text_of(path) : NULL;
}

/* `load` does not count, since RubyGems starts every installed program with it. */
static bool is_named_require(int frame)
{
    VALUE name = ruby.rb_profile_frame_method_name(frames[frame]);
    const char *text = name != ruby.nil ? text_of(name) : "";

    return strcmp(text, "require") == 0 || strcmp(text, "require_relative") == 0;
}

static const struct code *code_of(int frame)
{
    struct code *code = &recent[hash_number(0, frames[frame]) % RECENT_CODE];
    size_t collections = ruby.rb_gc_count();

    if (code->address != frames[frame] || code->collections != collections) {
        const char *path = path_of(frame);

        *code = (struct code){frames[frame], collections, path ? origin_of(path) : ORIGIN_NONE,
                              is_named_require(frame)};
    }
    return code;
}

/* The frames that Ruby pushes to parse a file or to load one have a path but no line. */
static enum origin origin_at(int frame)
{
    return lines[frame] > 0 ? code_of(frame)->origin : ORIGIN_NONE;
}

static bool has_sites(enum origin origin)
{
    return origin == ORIGIN_USER || origin == ORIGIN_WRAPPER;
}

/* Goes outwards from `frame` to the user's own code, and returns whether it got there. */
static bool walk(struct place *place, int frame, int count)
{
    for (; frame < count; frame++) {
        enum origin origin = origin_at(frame);

        if (!place->script && has_sites(origin)) {
            place->script = path_of(frame);
            place->line = lines[frame];
        }
        if (origin == ORIGIN_USER)
            return true;
        place->loading = place->loading || code_of(frame)->is_require;
    }
    return false;
}

/* The program begins with the first script that nothing requires. */
static bool is_booting(const struct place *place, int count)
{
    for (int frame = 0; frame < count && !booted && !place->loading; frame++)
        booted = origin_at(frame) != ORIGIN_NONE && origin_at(frame) != ORIGIN_BUILT_IN;
    return !booted;
}

void ruby_script_locate(struct place *place)
{
    int count = 0;

    place->script = NULL;
    place->line = 0;
    place->loading = false;
    for (size_t i = 0; i < COUNT_OF(frame_limits); i++) {
        int walked = count, limit = frame_limits[i];

        /* Up to 3.2, rb_profile_frames cannot skip the frames that it has already given. */
        count = ruby.rb_profile_frames(0, limit, frames, lines);
        if (walk(place, walked, count) || count < limit)
            break;
    }
    if (is_booting(place, count))
        place->loading = true;
}

enum ruby_activity ruby_script_activity(void)
{
    int count = ruby.rb_profile_frames(0, 2, frames, lines);
    enum origin origin = count > 0 ? origin_at(0) : ORIGIN_NONE;

    if (origin != ORIGIN_NONE && origin != ORIGIN_BUILT_IN)
        return has_sites(origin) ? IN_SCRIPT : IN_LIBRARY;
    return count == 2 && has_sites(origin_at(1)) ? IN_METHOD_FOR_SCRIPT : IN_LIBRARY;
}

uint64_t ruby_script_hash_line(uint64_t hash)
{
    int count = ruby.rb_profile_frames(0, frame_limits[0], frames, lines);

    for (int frame = 0; frame < count; frame++)
        if (lines[frame] > 0)
            return hash_number(hash, (uint64_t)lines[frame]);
    return hash;
}

void ruby_script_calls_extension(void)
{
    int count = ruby.rb_profile_frames(0, FEW_FRAMES, frames, lines), frame = 0;

    for (; frame < count && origin_at(frame) == ORIGIN_NONE; frame++)
        if (code_of(frame)->is_require)
            return;
    if (frame < count && origin_at(frame) == ORIGIN_LIBRARY &&
        map_put(&wrappers, hash_string(0, path_of(frame)), true))
        memset(recent, 0, sizeof recent);
}

void ruby_script_start(void)
{
    if (!getcwd(working_folder, sizeof working_folder))
        working_folder[0] = '\0';
}
