/* Every site and module that any run has shown, each once. They last until exit, so a site can be
 * compared by its address. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_SITES_H
#define GCSTRESS_CLI_HUNT_EXEC_SITES_H

#include "cli/read/tree.h"

struct known_site {
    uint64_t id;
    const char *collector;               /* NULL until a run has shown this site */
    const struct journal_module *module; /* or NULL */
    uint64_t address;
    const char *script;      /* as the runtime names it, or NULL */
    const char *script_path; /* absolute, if there is such a file; else NULL */
    unsigned line;
    bool is_argument; /* the script was on its process's command line */
    bool is_visited;  /* by some run, other than while loading */
    uint64_t visits;  /* the most in any one process */
    uint64_t mark;    /* private */
};

/* Owns its array. No site is in it twice. */
struct site_list {
    struct known_site **items;
    size_t count;
};

struct known_site *site_with_id(uint64_t id);

/* Learns the sites of a run, and lists in order of first visit those that were due to collect and
 * those that did. The sites of mere purges are left out if `without_purges`. */
void sites_learn(const struct tree *tree, bool without_purges, struct site_list *visited,
                 struct site_list *collected);

const struct journal_module *known_module(const struct journal_module *module);

static inline bool is_extension(const struct journal_module *module)
{
    return module != NULL && (module->flags & JOURNAL_MODULE_EXTENSION) != 0;
}

/* These make new lists, in the order of the first. */
struct site_list sites_copy(struct site_list list);
struct site_list sites_without(struct site_list list, size_t from, size_t until);
struct site_list sites_also_in(struct site_list list, struct site_list other);
struct site_list sites_where(struct site_list list, bool (*holds)(const struct known_site *));

/* Appends those of `more` that the list lacks. */
void sites_join(struct site_list *list, struct site_list more);

#endif
