/* The table of subcommands, and the choice among them. */
#include "cli/base/fail.h"
#include "cli/hunt/hunt.h"
#include "cli/launch/environment.h"
#include "cli/usage/guess.h"
#include "cli/usage/subcommand.h"
#include "cli/usage/usage.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

static const struct subcommand *const subcommands[] = {
    &run_subcommand, &report_subcommand, &hunt_subcommand, &replay_subcommand, NULL,
};

static const char *const collector_names[] = {
    "auto",
#define COLLECTOR(name, ...) #name,
#include "collectors/collectors.def"
#undef COLLECTOR
    NULL,
};

static const struct subcommand *subcommand_named(const char *word)
{
    struct guess guess = {.typed = word};
    for (size_t i = 0; subcommands[i] != NULL; i++) {
        if (strcmp(subcommands[i]->name, word) == 0)
            return subcommands[i];
        guess_consider(&guess, subcommands[i]->name);
    }
    if (word[0] == '-')
        fail("'%s' needs a command before it, or is not a flag; see gcstress --help", word);
    if (guess.best != NULL)
        fail("there is no command '%s'; did you mean %s?", word, guess.best);
    fail("there is no command '%s'; to stress a program, use gcstress run -- PROGRAM", word);
}

static bool is_either(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

static bool asks_for_version(const char *word)
{
    return word != NULL && is_either(word, "--version", "-V");
}

/* Answers one of top_level_flags. False if the words begin with none of them. */
static bool print_page(char **words)
{
    bool wants_help = is_either(words[0], "--help", "-h") || strcmp(words[0], "help") == 0;
    if (wants_help && words[1] != NULL)
        print_help(stdout, subcommand_named(words[1]));
    else if (wants_help)
        print_overview(stdout, subcommands);
    else if (asks_for_version(words[0]) || strcmp(words[0], "version") == 0 ||
             (asks_for_version(words[1]) && subcommand_named(words[0])))
        puts("gcstress " PACKAGE_VERSION);
    else if (strcmp(words[0], "--manual") == 0)
        print_manual(stdout, subcommands);
    else if (strcmp(words[0], "--completion") == 0)
        print_completion(stdout, subcommands);
    else
        return false;
    return true;
}

int main(int count, char **arguments)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    options_name_collectors(collector_names);
    environment_leave_hunt();
    if (count < 2) {
        print_overview(stderr, subcommands);
        return failure_status;
    }

    if (!print_page(arguments + 1)) {
        const struct subcommand *subcommand = subcommand_named(arguments[1]);
        struct invocation invocation;
        failure_status = subcommand->failure_status;
        if (parse_arguments(subcommand, arguments + 2, &invocation))
            return subcommand->main(&invocation);
        print_help(stdout, subcommand);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write to standard output: %m");
    return EXIT_SUCCESS;
}
