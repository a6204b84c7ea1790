#include "core/script_folder.h"

#include "journal/variables.h"
#include "platform/map.h"
#include "platform/pages.h"
#include "platform/process.h"
#include "platform/text.h"

#include <limits.h>

/* Each is absolute, and has no slash at its end. */
static struct {
    char root[PATH_MAX], working[PATH_MAX], script[PATH_MAX];
} * folders;

static void drop_last_component(struct text *folder)
{
    while (folder->length > 0 && folder->bytes[--folder->length] != '/')
        continue;
    folder->bytes[folder->length] = '\0';
}

/* Appends the part of a path before `end`, and resolves "." and "..". It does not follow links,
 * since the file may be gone. */
static void append_normalized(struct text *folder, const char *path, const char *end)
{
    for (size_t length; path < end; path += length + 1) {
        length = strcspn(path, "/");
        if (length == 2 && path[0] == '.' && path[1] == '.') {
            drop_last_component(folder);
        } else if (length > 1 || (length == 1 && path[0] != '.')) {
            text_add(folder, "/");
            text_add_bytes(folder, path, length);
        }
    }
}

static void set_folder(char *buffer, const char *path)
{
    struct text folder = text_in(buffer, PATH_MAX);

    append_normalized(&folder, path, path + strlen(path));
}

void script_folders_start(void)
{
    const char *root = environment_value(process_environment(), ROOT_VARIABLE);

    if (!(folders = pages_map(sizeof *folders)))
        return;
    process_folder(folders->script, PATH_MAX);
    set_folder(folders->working, folders->script);
    set_folder(folders->root, root ? root : folders->working);
}

static bool ends_name(char byte)
{
    return byte == '/' || byte == '\0';
}

/* The length of the folders that two paths share. */
static size_t common_length(const char *one, const char *other)
{
    size_t common = 0;

    for (size_t i = 0;; i++) {
        if (ends_name(one[i]) && ends_name(other[i]))
            common = i;
        if (one[i] != other[i] || one[i] == '\0')
            return common;
    }
}

uint64_t script_folder_hash(const char *script)
{
    if (!folders)
        return 0;

    struct text folder = text_in(folders->script, PATH_MAX);
    if (script[0] != '/')
        text_add(&folder, folders->working);
    append_normalized(&folder, script, path_name(script));

    size_t common = common_length(folders->script, folders->root);
    bool is_outside = folders->root[common] != '\0';
    return hash_string(is_outside, folders->script + common);
}
