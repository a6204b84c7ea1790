#include "core/site_list.h"

#include "core/quantity.h"
#include "platform/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define UTF8_MARK "\xef\xbb\xbf"
#define SEPARATORS ", \t\r\n"

static bool refuse(struct text *error, const char *cause)
{
    text_add(error, cause);
    return false;
}

static bool read_ids(const char *list, struct map *ids, struct text *error)
{
    for (list += strspn(list, SEPARATORS); *list; list += strspn(list, SEPARATORS)) {
        size_t length = strcspn(list, *list == '#' ? "\r\n" : SEPARATORS "#");
        uint64_t id = 0;

        if (*list != '#' && !parse_site_id(list, length, &id)) {
            text_add(error, "'");
            text_add_escaped_bytes(error, list, length, 40);
            return refuse(error, "' is not an id of up to 16 hexadecimal digits");
        }
        if (*list != '#' && ids)
            map_put(ids, id, true);
        list += length;
    }
    return true;
}

static bool refuse_for_errno(struct text *error)
{
    text_add(error, "cannot read the file: ");
    text_add_error(error, errno);
    return false;
}

static bool read_file(int file, struct map *ids, struct text *error)
{
    struct stat status;

    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return refuse(error, "it must be a regular file, since every process reads it");
    if (status.st_size > SITE_FILE_LIMIT)
        return refuse(error, "the file is past the limit of 16 MiB");

    size_t size = (size_t)status.st_size;
    char *list = pages_map(size + sizeof UTF8_MARK);
    if (!list)
        return refuse(error, "there is no memory to read the file");

    ssize_t length = read(file, list, size);
    size_t mark = starts_with(list, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    bool good;
    if (length < 0)
        good = refuse_for_errno(error);
    else if (strlen(list) < (size_t)length)
        good = refuse(error, "the file is UTF-16 or not text; save it as UTF-8");
    else
        good = read_ids(list + mark, ids, error);
    pages_unmap(list, size + sizeof UTF8_MARK);
    return good;
}

bool site_list_read(const char *value, struct map *ids, struct text *error)
{
    if (value[0] != '@')
        return read_ids(value, ids, error);

    int file = open(value + 1, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return refuse_for_errno(error);

    bool good = read_file(file, ids, error);
    close(file);
    return good;
}

void site_list_load(const char *value, struct map *ids)
{
    char unwanted[1];
    struct text error = TEXT_IN(unwanted);

    if (value)
        site_list_read(value, ids, &error);
}
