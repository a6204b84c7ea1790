/* The folder of --out. The first finding has the folder itself, and the others have 2, 3 and so on
 * inside it. A plan lists the files that were written with it, so that a later hunt can tell them
 * from the user's; where a name is taken by one of those, the new file gets a number. */
#include "cli/hunt/plan/plan.h"

#include "cli/base/files.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { SECONDS_DIGITS = 4 };

struct file_name {
    const char *stem, *suffix;
};

static const struct file_name plan_name = {"plan", ".json"}, output_name = {"output", ".txt"},
                              input_name = {"input", ""};

struct paths {
    char **items;
    size_t count;
};

struct saving {
    struct paths earlier;         /* the files of earlier hunts */
    struct paths drafts, targets; /* each draft is to take the place of its target */
    struct paths folders;         /* to remove if they end up empty, the innermost last */
    struct output input;
};

static char *numbered(const char *folder, struct file_name name, unsigned number)
{
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    return number == 1 ? formatted("%s%s%s%s", folder, slash, name.stem, name.suffix)
                       : formatted("%s%s%s-%u%s", folder, slash, name.stem, number, name.suffix);
}

static bool exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

static bool is_regular(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool has_checksum(const char *path, json_int_t checksum)
{
    static unsigned char chunk[1 << 16];
    FILE *file = fopen(path, "re");
    uLong sum = 0;
    for (size_t length; file != NULL && (length = fread(chunk, 1, sizeof chunk, file)) > 0;)
        sum = crc32_z(sum, chunk, length);
    return file != NULL && fclose(file) == 0 && (json_int_t)sum == checksum;
}

/* A plan with no checksums vouches for the usual names alone. */
static void add_companion(struct paths *earlier, const char *folder, const json_t *plan,
                          const char *name, const char *usual)
{
    const json_t *checksums = json_object_get(plan, "checksums");
    if (name == NULL || strchr(name, '/') != NULL)
        return;
    char *path = numbered(folder, (struct file_name){name, ""}, 1);
    const json_t *checksum = json_object_get(checksums, name);
    if (is_regular(path) &&
        (checksums != NULL ? checksum != NULL && has_checksum(path, json_integer_value(checksum))
                           : strcmp(name, usual) == 0))
        APPEND(earlier->items, earlier->count, path);
    else
        free(path);
}

/* Only a hunt gives a plan "hunted_in". */
static void add_earlier(struct paths *earlier, const char *folder)
{
    for (unsigned number = 1; number > 0; number++) {
        char *path = numbered(folder, plan_name, number);
        json_t *plan = is_regular(path) ? json_load_file(path, 0, NULL) : NULL;
        if (json_object_get(plan, "hunted_in") != NULL && json_object_get(plan, "format") != NULL) {
            const char *output = json_string_value(json_object_get(plan, "output"));
            add_companion(earlier, folder, plan, output != NULL ? output : "output.txt",
                          "output.txt");
            add_companion(earlier, folder, plan, json_string_value(json_object_get(plan, "input")),
                          "input");
            APPEND(earlier->items, earlier->count, copy_of(path));
        }
        bool is_last = json_object_get(plan, "hunted_in") != NULL || !exists(path);
        json_decref(plan);
        free(path);
        if (is_last)
            return;
    }
}

static void find_earlier(struct saving *saving, const char *folder)
{
    DIR *listing = opendir(folder);
    add_earlier(&saving->earlier, folder);
    for (const struct dirent *entry; listing != NULL && (entry = readdir(listing)) != NULL;) {
        if (entry->d_name[strspn(entry->d_name, "0123456789")] != '\0')
            continue;
        char *inner = numbered(folder, (struct file_name){entry->d_name, ""}, 1);
        size_t before = saving->earlier.count;
        add_earlier(&saving->earlier, inner);
        if (saving->earlier.count > before)
            APPEND(saving->folders.items, saving->folders.count, copy_of(inner));
        free(inner);
    }
    if (listing != NULL)
        closedir(listing);
}

static bool is_among(struct paths paths, const char *path)
{
    for (size_t i = 0; i < paths.count; i++)
        if (strcmp(paths.items[i], path) == 0)
            return true;
    return false;
}

/* Returns the path that the file will have, or NULL with errno set. */
static const char *add_draft(struct saving *saving, const char *folder, struct file_name name,
                             struct output contents, mode_t mode)
{
    char *path = NULL;
    for (unsigned number = 1; path == NULL || (exists(path) && !is_among(saving->earlier, path));
         number++) {
        free(path);
        path = numbered(folder, name, number);
    }
    char *draft = write_beside(path, contents.bytes, contents.length, mode);
    if (draft == NULL) {
        free(path);
        return NULL;
    }
    APPEND(saving->drafts.items, saving->drafts.count, draft);
    APPEND(saving->targets.items, saving->targets.count, path);
    return path;
}

static bool add_companion_draft(struct saving *saving, const char *folder, json_t *plan,
                                struct file_name name, struct output contents, mode_t mode)
{
    const char *path = add_draft(saving, folder, name, contents, mode);
    if (path == NULL)
        return false;
    uLong sum = crc32_z(0, (const unsigned char *)contents.bytes, contents.length);
    json_object_set_new(plan, name.stem, json_string(basename(path)));
    json_object_set_new(json_object_get(plan, "checksums"), basename(path),
                        json_integer((json_int_t)sum));
    return true;
}

static bool add_drafts(struct saving *saving, const struct subject *subject,
                       struct finding *finding, const char *folder)
{
    if (!exists(folder))
        APPEND(saving->folders.items, saving->folders.count, copy_of(folder));
    json_t *plan = plan_json(subject, finding);
    json_object_update_new(plan, json_pack("{sn sn s{}}", "input", "output", "checksums"));
    /* The input may hold secrets. */
    if (make_folders(folder) &&
        add_companion_draft(saving, folder, plan, output_name, finding->output, DEFFILEMODE) &&
        (saving->input.length == 0 ||
         add_companion_draft(saving, folder, plan, input_name, saving->input, S_IRUSR | S_IWUSR))) {
        char *json =
            checked(json_dumps(plan, JSON_INDENT(2) | JSON_REAL_PRECISION(SECONDS_DIGITS)));
        char *text = formatted("%s\n", json);
        finding->plan =
            add_draft(saving, folder, plan_name, (struct output){text, strlen(text)}, DEFFILEMODE);
        free(text);
        free(json);
    }
    json_decref(plan);
    return finding->plan != NULL;
}

static struct output map_input(const struct input *input)
{
    off_t length = 0;
    int file = input_open_kept(input, &length);
    if (file < 0)
        return (struct output){0};
    char *bytes = mmap(NULL, (size_t)length, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    return (struct output){checked(bytes == MAP_FAILED ? NULL : bytes), (size_t)length};
}

static struct finding *finding_at(struct verdict *verdict, size_t place)
{
    return place < verdict->finding_count    ? &verdict->findings[place]
           : place == verdict->finding_count ? verdict->doubt
                                             : NULL;
}

bool plans_save(const struct subject *subject, struct verdict *verdict, const char *folder)
{
    /* The findings keep pointers into it. */
    static struct saving saving;
    struct finding *finding;
    bool is_whole = true;
    saving.input = map_input(&subject->input);
    find_earlier(&saving, folder);
    for (size_t i = 0; is_whole && (finding = finding_at(verdict, i)) != NULL; i++) {
        char *number = formatted("%zu", i + 1),
             *inner = numbered(folder, (struct file_name){number, ""}, 1);
        is_whole = add_drafts(&saving, subject, finding, i == 0 ? folder : inner);
        free(inner);
        free(number);
    }

    int error = errno;
    for (size_t i = 0; is_whole && i < saving.earlier.count; i++)
        if (!is_among(saving.targets, saving.earlier.items[i]))
            unlink(saving.earlier.items[i]);
    for (size_t i = 0; i < saving.drafts.count; i++) {
        if (is_whole && rename(saving.drafts.items[i], saving.targets.items[i]) != 0) {
            is_whole = false;
            error = errno;
        }
        unlink(saving.drafts.items[i]);
    }
    while (saving.folders.count > 0)
        rmdir(saving.folders.items[--saving.folders.count]);
    for (size_t i = 0; !is_whole && (finding = finding_at(verdict, i)) != NULL; i++)
        finding->plan = NULL;
    errno = error;
    return is_whole;
}
