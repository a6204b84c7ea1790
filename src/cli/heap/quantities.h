/* The heap's quantities, in text and in JSON. */
#ifndef GCSTRESS_CLI_HEAP_QUANTITIES_H
#define GCSTRESS_CLI_HEAP_QUANTITIES_H

#include "cli/base/json.h"
#include "journal/heap_format.h"

#include <inttypes.h>

/* printf("a block of " COUNTED("byte"), COUNT(size)) */
#define COUNTED(noun) "%" PRIu64 " " noun "%s"
#define COUNT(number) (uint64_t)(number), (number) == 1 ? "" : "s"

#define TALLY_FORMAT COUNTED("byte") " in " COUNTED("block")
#define TALLY(tally) COUNT((tally).bytes), COUNT((tally).blocks)

#define WINDOW_FORMAT "between clock %" PRIu64 " and %" PRIu64
#define WINDOW(window) (window).from, (window).until

enum { STEP = 2 }; /* of indentation */

static inline json_t *tally_json(struct journal_tally tally)
{
    return json_pack("{s:o, s:o}", "blocks", json_count(tally.blocks), "bytes",
                     json_count(tally.bytes));
}

static inline json_t *window_json(struct journal_window window)
{
    return json_pack("{s:o, s:o}", "from", json_count(window.from), "until",
                     json_count(window.until));
}

#endif
