#include "cli/hunt/plan/landmark.h"

#include "cli/base/memory.h"
#include "cli/read/symbols.h"
#include "core/quantity.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SOURCE_LENGTH = 200, SCRIPT_LIMIT = 16 << 20 };

/* How well a site agrees with a landmark, the best first. */
enum likeness { SAME_ID, SAME_LINE, MOVED_LINE, EDITED_LINE, ELSEWHERE, UNLIKE };

/* The last script that was read, since neighbours in a list mostly share one. */
static struct {
    const char *path;
    char **lines;
    size_t count;
} script;

static void read_script(const char *path)
{
    while (script.count > 0)
        free(script.lines[--script.count]);
    free(script.lines);
    script.lines = NULL;
    script.path = path;

    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > SCRIPT_LIMIT)
        return;
    FILE *file = fopen(path, "re");
    char *line = NULL;
    for (size_t room = 0; file != NULL && getline(&line, &room, file) >= 0;) {
        const char *text = line;
        size_t length = trim_spaces(&text, strlen(line));
        if (length > SOURCE_LENGTH)
            for (length = SOURCE_LENGTH; length > 0 && (text[length] & 0xc0) == 0x80;)
                length--;
        APPEND(script.lines, script.count, checked(strndup(text, length)));
    }
    free(line);
    if (file != NULL)
        fclose(file);
}

/* Valid until the next call. */
static const char *source_of(const struct known_site *site)
{
    if (site->script_path == NULL)
        return NULL;
    if (script.path != site->script_path)
        read_script(site->script_path);
    return site->line > 0 && site->line <= script.count ? script.lines[site->line - 1] : NULL;
}

static char *script_label(const struct known_site *site)
{
    const char *name = site->script;
    char *folder = getcwd(NULL, 0);
    size_t length = folder != NULL ? strlen(folder) : 0;
    if (length > 1 && strncmp(name, folder, length) == 0 && name[length] == '/')
        name += length + 1;
    while (strncmp(name, "./", 2) == 0)
        name += 2;
    free(folder);
    return site->line > 0 ? formatted("%s:%u", name, site->line) : copy_of(name);
}

static char *build_of(const struct journal_module *module)
{
    if (module->build_id_length == 0)
        return formatted("%" PRIu64 "-%" PRIu64, module->file_size, module->modified_ns);
    struct memstream output;
    FILE *out = memstream_open(&output);
    for (size_t i = 0; i < module->build_id_length && i < sizeof module->build_id; i++)
        fprintf(out, "%02x", module->build_id[i]);
    return memstream_close(&output);
}

struct landmark landmark_of(const struct spot *spot)
{
    const struct known_site *site = spot->site;
    struct native_place anchor = site_anchor(site);
    struct landmark landmark = {
        .id = site->id, .test = spot->test, .is_after_call = site->is_after_call};
    if (site->script != NULL) {
        const char *source = source_of(site);
        landmark.script = script_label(site);
        landmark.source = source != NULL ? copy_of(source) : NULL;
    }
    if (anchor.code != NULL) {
        const struct journal_module *module = anchor.code->module;
        const struct frame *frame = site_frame_at(module, anchor.address);
        landmark.native = frame_label(frame, module, anchor.address);
        landmark.module = anchor.code->name;
        landmark.function = frame->function;
        landmark.file = frame->file != NULL ? basename(frame->file) : NULL;
        landmark.build = build_of(module);
        landmark.in_extension = anchor.code->is_extension;
    }
    return landmark;
}

/* "parse.part.0" is the compiler's name for a piece of "parse". */
static bool same_function(const char *one, const char *other)
{
    size_t length = strcspn(one, ".");
    return other != NULL && strcspn(other, ".") == length && strncmp(one, other, length) == 0;
}

static bool is_in_function(const struct landmark *landmark, const struct known_site *site)
{
    struct native_place anchor = site_anchor(site);
    if (anchor.code == NULL || site->is_after_call != landmark->is_after_call)
        return false;
    bool same_module = same_text(landmark->module, anchor.code->name);
    if (landmark->function == NULL)
        return same_module;
    if (!same_module && anchor.code->is_extension != landmark->in_extension)
        return false;
    for (const struct frame *frame = frame_at(anchor.code->module, anchor.address); frame != NULL;
         frame = frame->caller)
        if (same_function(landmark->function, frame->function) &&
            (same_module || (frame->file && same_text(landmark->file, basename(frame->file)))))
            return true;
    return false;
}

/* A plan names a script in the working folder by its path from there, and that is the same in any
 * checkout. Of an absolute path, only the file's name is. */
static bool is_in_planned_folder(const char *planned, const struct known_site *site)
{
    char *label = script_label(site);
    while (strncmp(planned, "./", 2) == 0)
        planned += 2;
    size_t length = (size_t)(basename(planned) - planned);
    bool is_there =
        planned[0] == '/' || label[0] == '/' ||
        ((size_t)(basename(label) - label) == length && strncmp(label, planned, length) == 0);
    free(label);
    return is_there;
}

/* A plan has the script and its line as one text. */
static enum likeness script_likeness(const struct landmark *landmark, const struct known_site *site)
{
    if (landmark->script == NULL || site->script == NULL)
        return landmark->script == site->script ? SAME_LINE : ELSEWHERE;
    const char *name = basename(site->script), *planned = basename(landmark->script);
    size_t length = strlen(name);
    if (strncmp(name, planned, length) != 0 ||
        (planned[length] != ':' && planned[length] != '\0') ||
        !is_in_planned_folder(landmark->script, site))
        return ELSEWHERE;

    unsigned long line = planned[length] == ':' ? strtoul(planned + length + 1, NULL, 10) : 0;
    const char *source = source_of(site);
    bool same_source = same_text(landmark->source, source);
    if (line != site->line)
        return same_source ? MOVED_LINE : ELSEWHERE;
    return same_source || source == NULL || landmark->source == NULL ? SAME_LINE : EDITED_LINE;
}

/* Every line of a script passes through the same few functions of its runtime, so there only the
 * line tells sites apart. In an extension, the function does. */
static enum likeness likeness(const struct landmark *landmark, const struct known_site *site)
{
    enum likeness in_script = script_likeness(landmark, site);
    if (landmark->script != NULL && !landmark->in_extension)
        return in_script == ELSEWHERE ? UNLIKE : in_script;
    return is_in_function(landmark, site) ? in_script : UNLIKE;
}

static bool is_unchanged(const struct landmark *landmark, const struct known_site *site)
{
    if (landmark->script != NULL && script_likeness(landmark, site) == EDITED_LINE)
        return false;
    const struct code *code = landmark->in_extension ? site_anchor(site).code : site->native.code;
    if (landmark->build == NULL || code == NULL)
        return true;
    char *build = build_of(code->module);
    bool is_same = same_text(landmark->build, build);
    free(build);
    return is_same;
}

bool landmark_is_described(const struct landmark *landmark)
{
    return landmark->script != NULL || landmark->module != NULL || landmark->function != NULL;
}

bool landmark_find(const struct landmark *landmark, const struct observation *run, bool in_any_test,
                   struct spot_list *found)
{
    struct spot_list best = {0};
    enum likeness closest = ELSEWHERE;
    for (const struct spot_count *seen = run->spots; seen < run->spots + run->spot_count; seen++) {
        const struct known_site *site = seen->spot->site;
        if (!in_any_test && seen->spot->test != landmark->test)
            continue;
        bool has_id = site->id == landmark->id || site->short_id == landmark->id;
        enum likeness its = has_id && is_unchanged(landmark, site) ? SAME_ID
                            : closest != SAME_ID && landmark_is_described(landmark)
                                ? likeness(landmark, site)
                                : UNLIKE;
        if (its < closest) {
            free(best.items);
            best = (struct spot_list){0};
            closest = its;
        }
        if (its == closest)
            APPEND(best.items, best.count, seen->spot);
    }
    spots_join(found, best);
    free(best.items);
    return best.count > 0;
}
