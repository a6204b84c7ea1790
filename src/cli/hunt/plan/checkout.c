#include "cli/hunt/plan/plan.h"

#include "cli/base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Where a path ends inside a word: at the next of a list, or at a pattern. */
#define PATH_ENDS ":;,?*"

struct move {
    const char *from, *to;
    size_t present, missing; /* of the files below `from` that were named */
};

static void look_for(struct move *move, const char *rest)
{
    char *old = formatted("%s%.*s", move->from, (int)strcspn(rest, PATH_ENDS), rest);
    char *new = formatted("%s%s", move->to, old + strlen(move->from));
    bool is_below = strlen(old) > strlen(move->from) + 1;
    if (access(new, F_OK) == 0)
        move->present += is_below;
    else if (access(old, F_OK) == 0)
        move->missing++;
    free(new);
    free(old);
}

/* The folder may stand anywhere in a word, as in -I/home/me/app/lib. */
static char *moved(struct move *move, const char *word)
{
    struct memstream output;
    FILE *out = memstream_open(&output);
    size_t length = strlen(move->from);
    for (const char *at; (at = strstr(word, move->from)) != NULL; word = at + length) {
        bool is_whole = at[length] == '/' || strchr(PATH_ENDS, at[length]) != NULL;
        fprintf(out, "%.*s%s", (int)(at - word), word, is_whole ? move->to : move->from);
        if (is_whole)
            look_for(move, at + length);
    }
    fputs(word, out);
    return memstream_close(&output);
}

static void move_word(struct move *move, const char **word, bool for_real)
{
    char *changed = *word != NULL ? moved(move, *word) : NULL;
    if (for_real)
        *word = changed;
    else
        free(changed);
}

static void move_all(struct move *move, struct plan *plan, bool for_real)
{
    for (char **word = plan->subject.command; *word != NULL; word++)
        move_word(move, (const char **)word, for_real);
    for (size_t i = 0; i < plan->load_path_count; i++)
        if (getenv(plan->load_paths[i].name) == NULL)
            move_word(move, &plan->load_paths[i].value, for_real);
    move_word(move, &plan->subject.folder, for_real);
    move_word(move, &plan->subject.settings.callback, for_real);
}

void plan_settle_here(struct plan *plan)
{
    char *here = getcwd(NULL, 0);
    struct move move = {.from = plan->hunted_in, .to = here};
    if (here != NULL && move.from != NULL && strlen(move.from) > 1 &&
        strcmp(move.from, here) != 0) {
        move_all(&move, plan, false);
        /* A word that names only the folder says nothing, unless another names a file here. */
        for (char **word = plan->subject.command; *word != NULL; word++)
            move.present +=
                (*word)[0] != '/' && strcmp(*word, ".") != 0 && access(*word, F_OK) == 0;
        if (move.missing == 0 && (move.present > 0 || access(move.from, F_OK) != 0))
            move_all(&move, plan, true);
    }
    free(here);

    struct subject *subject = &plan->subject;
    for (size_t i = 0; i < plan->load_path_count; i++)
        if (getenv(plan->load_paths[i].name) == NULL)
            APPEND(subject->variables, subject->variable_count, plan->load_paths[i]);
}
