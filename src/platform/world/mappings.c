
#include "platform/compiler.h"
#include "platform/pages.h"
#include "platform/world/helper.h"

#include <linux/ioctl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    TEXT_BYTES = 32 << 10, /* a line holds a path, in which a newline takes four bytes */
    FIELDS_BEFORE_NAME = 4,
    ENTRIES_AT_ONCE = 2048,
    FEW_PAGES = 8, /* reading this many is quicker than asking the kernel about them */
};

/* Bits 63 and 62 of an entry of /proc/PID/pagemap. */
#define PRESENT_OR_SWAPPED (UINT64_C(3) << 62)

/* The ioctl PAGEMAP_SCAN of Linux 6.7 and later, which skips empty page tables at once. */
struct page_run {
    uint64_t start, end, categories;
};
struct page_search {
    uint64_t size, flags, start, end, walk_end, runs, run_count, page_limit;
    uint64_t inverted, all_of, any_of, returned;
};
#define SEARCH_PAGES _IOWR('f', 16, struct page_search)
enum { CATEGORY_PRESENT = 1 << 3, CATEGORY_SWAPPED = 1 << 4 };

static int page_map;

static void parse(char *line, void (*visit)(const struct mapping *mapping))
{
    struct mapping mapping = {.start = strtoul(line, &line, 16)};

    mapping.end = strtoul(line + 1, &line, 16);
    mapping.readable = line[1] == 'r';
    mapping.writable = line[2] == 'w';
    mapping.shared = line[4] == 's';
    for (int field = 0; field < FIELDS_BEFORE_NAME; field++)
        line = strchrnul(line + 1, ' ');
    mapping.name = line + strspn(line, " ");
    visit(&mapping);
}

bool mappings_each(void (*visit)(const struct mapping *mapping))
{
    char text[TEXT_BYTES];
    int file = helper_open("/proc/self/maps");
    size_t held = 0, offset = 0;
    long count;

    while ((count = helper_read(file, text + held, sizeof text - held, offset)) > 0) {
        char *line = text, *end = text + held + count, *newline;

        for (; (newline = memchr(line, '\n', (size_t)(end - line))) != NULL; line = newline + 1) {
            *newline = '\0';
            parse(line, visit);
        }
        held = (size_t)(end - line);
        memmove(text, line, held);
        offset += (size_t)count;
    }
    helper_close(file);
    return count == 0 && offset > 0 && held == 0;
}

void touched_pages_start(void)
{
    page_map = helper_open("/proc/self/pagemap");
}

bool page_may_be_touched(uintptr_t address)
{
    uint64_t entry = PRESENT_OR_SWAPPED;

    helper_read(page_map, &entry, sizeof entry, address / page_size() * sizeof entry);
    return entry & PRESENT_OR_SWAPPED;
}

/* The first touched page of a range or, on an older kernel, just its first page. */
static uintptr_t first_touched(uintptr_t page, uintptr_t to)
{
    struct page_run run;
    struct page_search search = {.size = sizeof search,
                                 .start = page,
                                 .end = ROUND_UP(to, page_size()),
                                 .runs = (uintptr_t)&run,
                                 .run_count = 1,
                                 .page_limit = 1,
                                 .any_of = CATEGORY_PRESENT | CATEGORY_SWAPPED};
    long found = syscall(SYS_ioctl, page_map, SEARCH_PAGES, &search);

    return found < 0 ? page : found == 0 ? search.end : run.start;
}

void touched_pages_each(uintptr_t from, uintptr_t to, void (*visit)(uintptr_t from, uintptr_t to))
{
    uint64_t entries[ENTRIES_AT_ONCE];
    const size_t unit = page_size();

    for (uintptr_t page = page_start(from); page < to;) {
        if (to - page > ENTRIES_AT_ONCE * unit && (page = first_touched(page, to)) >= to)
            break;

        size_t count = (to - page + unit - 1) / unit;
        if (count > ENTRIES_AT_ONCE)
            count = ENTRIES_AT_ONCE;

        size_t size = count * sizeof *entries, offset = page / unit * sizeof *entries;
        bool known =
            count > FEW_PAGES && helper_read(page_map, entries, size, offset) == (long)size;
        for (size_t i = 0; i < count; i++, page += unit)
            if (!known || entries[i] & PRESENT_OR_SWAPPED)
                visit(page < from ? from : page, to - page < unit ? to : page + unit);
    }
}
