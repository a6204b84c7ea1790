#include "collectors/ruby/script.h"

#include "collectors/ruby/api.h"
#include "platform/map.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

enum origin {
    ORIGIN_USER = 1,
    ORIGIN_BUILT_IN,
    ORIGIN_LIBRARY,
    ORIGIN_WRAPPER, /* a library's file that has called an extension */
};

/* Most places are decided by a few frames. A user's line further out than FRAME_LIMIT is lost. */
enum { FEW_FRAMES = 6, FRAME_LIMIT = 256, RECENT_FILES = 64 };

static VALUE frames[FRAME_LIMIT];
static int lines[FRAME_LIMIT];

/* A path's address means the same file until Ruby collects. */
static struct file {
    VALUE path;
    size_t collections;
    enum origin origin;
} recent[RECENT_FILES];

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

/* NULL for a method in C, and for the frames that Ruby pushes to parse a file or to load one. */
static struct file *file_of(int frame)
{
    VALUE path = lines[frame] > 0 ? ruby.rb_profile_frame_path(frames[frame]) : ruby.nil;
    if (path == ruby.nil)
        return NULL;

    struct file *file = &recent[hash_number(0, path) % RECENT_FILES];
    size_t collections = ruby.rb_gc_count();

    if (file->path != path || file->collections != collections)
        *file = (struct file){path, collections, origin_of(text_of(path))};
    return file;
}

static bool has_sites(const struct file *file)
{
    return file && (file->origin == ORIGIN_USER || file->origin == ORIGIN_WRAPPER);
}

/* `load` does not count, since RubyGems starts every installed program with it. */
static bool is_require(int frame)
{
    VALUE name = ruby.rb_profile_frame_method_name(frames[frame]);
    const char *text = name != ruby.nil ? text_of(name) : "";

    return text[0] == 'r' &&
           (strcmp(text, "require") == 0 || strcmp(text, "require_relative") == 0);
}

/* Goes outwards to the user's own code, and returns whether it got there. */
static bool walk(struct place *place, int count)
{
    place->script = NULL;
    place->line = 0;
    place->loading = false;
    for (int frame = 0; frame < count; frame++) {
        const struct file *file = file_of(frame);

        if (!place->script && has_sites(file)) {
            place->script = text_of(file->path);
            place->line = lines[frame];
        }
        if (file && file->origin == ORIGIN_USER)
            return true;
        place->loading = place->loading || is_require(frame);
    }
    return false;
}

/* The program begins with the first script that nothing requires. */
static bool is_booting(const struct place *place, int count)
{
    for (int frame = 0; frame < count && !booted && !place->loading; frame++) {
        const struct file *file = file_of(frame);

        booted = file && file->origin != ORIGIN_BUILT_IN;
    }
    return !booted;
}

void ruby_script_locate(struct place *place)
{
    int count = ruby.rb_profile_frames(0, FEW_FRAMES, frames, lines);

    /* Up to 3.2, rb_profile_frames cannot skip the frames that it has shown. */
    if (!walk(place, count) && count == FEW_FRAMES) {
        count = ruby.rb_profile_frames(0, FRAME_LIMIT, frames, lines);
        walk(place, count);
    }
    if (is_booting(place, count))
        place->loading = true;
}

enum ruby_activity ruby_script_activity(void)
{
    int count = ruby.rb_profile_frames(0, 2, frames, lines);
    const struct file *file = count > 0 ? file_of(0) : NULL;

    if (file && file->origin != ORIGIN_BUILT_IN)
        return has_sites(file) ? IN_SCRIPT : IN_LIBRARY;
    return count == 2 && has_sites(file_of(1)) ? IN_METHOD_FOR_SCRIPT : IN_LIBRARY;
}

void ruby_script_calls_extension(void)
{
    int count = ruby.rb_profile_frames(0, FEW_FRAMES, frames, lines);

    for (int frame = 0; frame < count; frame++) {
        struct file *file = file_of(frame);

        if (!file) {
            if (is_require(frame))
                return;
            continue;
        }
        if (file->origin == ORIGIN_LIBRARY &&
            map_put(&wrappers, hash_string(0, text_of(file->path)), true))
            memset(recent, 0, sizeof recent);
        return;
    }
}

void ruby_script_start(void)
{
    if (!getcwd(working_folder, sizeof working_folder))
        working_folder[0] = '\0';
}
