#include "cli/usage/usage.h"

#include <stdlib.h>

/* Between `opening` and `closing` stands a generated case for each subcommand. It sets `words` and
 * `paths` to what may follow a flag, or else `flags` to the flags and `rest` to the kind of path
 * that the operand is. */
static const char opening[] =
    "# Completion of gcstress for bash, written by `gcstress --completion`.\n"
    "_gcstress() {\n"
    "    local current=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local flags='' words='' paths='' rest='' i\n"
    "    COMPREPLY=()\n"
    "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
    "        [[ ${COMP_WORDS[i]} == -- ]] || continue\n"
    "        if declare -F _command_offset >/dev/null; then\n"
    "            _command_offset $((i + 1))\n"
    "        elif ((i + 1 == COMP_CWORD)); then\n"
    "            mapfile -t COMPREPLY < <(compgen -c -- \"$current\")\n"
    "        else\n"
    "            mapfile -t COMPREPLY < <(compgen -f -- \"$current\")\n"
    "        fi\n"
    "        return\n"
    "    done\n"
    "    # bash splits --flag=value into three words.\n"
    "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    [[ $current == = ]] && current=''\n"
    "    case $COMP_CWORD:${COMP_WORDS[1]} in\n";

static const char closing[] = "    esac\n"
                              "    if [[ $flags && ($current == -* || -z $rest) ]]; then\n"
                              "        words=$flags\n"
                              "    elif [[ $flags ]]; then\n"
                              "        paths=$rest\n"
                              "    fi\n"
                              "    mapfile -t COMPREPLY < <(\n"
                              "        compgen -W \"$words\" -- \"$current\"\n"
                              "        [[ $paths ]] && compgen \"$paths\" -- \"$current\"\n"
                              "    )\n"
                              "    [[ $paths ]] && compopt -o filenames 2>/dev/null\n"
                              "    return 0\n"
                              "}\n"
                              "complete -F _gcstress gcstress\n";

static const char *paths_for(enum flag_type type)
{
    if (type == FLAG_FILE)
        return "-f";
    return type == FLAG_FOLDER ? "-d" : "";
}

static void put_values(FILE *out, const struct flag *flag)
{
    fprintf(out, "        --%s", flag->name);
    if (flag->letter != 0)
        fprintf(out, " | -%c", flag->letter);
    fputs(") words='", out);
    for (size_t i = 0; flag->words != NULL && flag->words[i] != NULL; i++)
        fprintf(out, "%s%s", i > 0 ? " " : "", flag->words[i]);
    fprintf(out, "' paths='%s' ;;\n", paths_for(flag->type));
}

static void put_subcommand(FILE *out, const struct subcommand *subcommand)
{
    struct accepted_flag *accepted = accepted_flags(subcommand);
    fprintf(out, "    *:%s)\n        case $before in\n", subcommand->name);
    for (const struct accepted_flag *entry = accepted; entry->flag.name != NULL; entry++)
        if (entry->flag.type != FLAG_SWITCH)
            put_values(out, &entry->flag);

    fputs("        *) flags='", out);
    for (const struct accepted_flag *entry = accepted; entry->flag.name != NULL; entry++)
        fprintf(out, "--%s ", entry->flag.name);
    enum flag_type operand = subcommand->operand_is_folder ? FLAG_FOLDER : FLAG_FILE;
    fprintf(out, "%s' rest='%s' ;;\n        esac\n        ;;\n",
            subcommand->command != COMMAND_NONE ? "--" : "",
            subcommand->operand != NULL ? paths_for(operand) : "");
    free(accepted);
}

void print_completion(FILE *out, const struct subcommand *const *subcommands)
{
    fputs(opening, out);
    fputs("    1:*) words='", out);
    for (size_t i = 0; subcommands[i] != NULL; i++)
        fprintf(out, "%s ", subcommands[i]->name);
    for (const struct flag *flag = top_level_flags; flag->name != NULL; flag++)
        fprintf(out, "--%s ", flag->name);
    fputs("' ;;\n", out);
    for (size_t i = 0; subcommands[i] != NULL; i++)
        put_subcommand(out, subcommands[i]);
    fputs(closing, out);
}
