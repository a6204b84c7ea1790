/* What run and report call for the checked heap. Every function takes any process: one that ran
 * under another collector has nothing to show. */
#ifndef GCSTRESS_CLI_HEAP_HEAP_H
#define GCSTRESS_CLI_HEAP_HEAP_H

#include "cli/read/tree.h"
#include "cli/usage/subcommand.h"

#include <jansson.h>
#include <stdio.h>

enum { STATUS_HEAP_FINDING = 23 }; /* as LeakSanitizer's */

/* --leaks and --suppressions, for both run and report. */
extern const struct flag heap_flags[];

/* Call once the flags are parsed. Reads the suppressions, and fails on a bad file. run passes its
 * settings, in which either flag selects the heap and refuses another collector; report, NULL. */
void heap_prepare(struct settings *settings);

/* For the end of run: each process's fault and leaks with their stacks, and a line on marking. */
void heap_print_findings(FILE *out, const struct tree *tree);

/* Names each leak: line that matched nothing. Call it after heap_print_findings. */
void heap_print_unused_suppressions(void);

/* The status of a run whose command ended with `status`. Under --leaks fail, 0 becomes
 * STATUS_HEAP_FINDING for a leak, or STATUS_REFUSED, with a message, if leaks were not judged. */
int heap_judge_leaks(const struct tree *tree, int status);

/* A process's part of the text report: findings, snapshots, and what keeps blocks alive. */
void heap_print_report(FILE *out, const struct process *process);

/* Sets "findings" in a process's object, and "heap" if it ran under the heap. */
void heap_add_json(json_t *object, const struct process *process);

/* One gzipped profile of all processes. Fails if none of them ran under the heap. */
void heap_write_pprof(FILE *out, const struct tree *tree);

#endif
