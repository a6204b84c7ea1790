/* What every runtime shares: which kind of collection runs, and how one begins. */
#include "collectors/collector.h"

#include "evidence/poison.h"
#include "journal/writer.h"

enum kind collector_kind;

/* For each kind, the others from nearest to farthest. Every runtime has major. */
static const enum kind nearest[KINDS][4] = {
    [KIND_MINOR] = {KIND_MINOR, KIND_STEP, KIND_MAJOR},
    [KIND_PROMOTE] = {KIND_PROMOTE, KIND_MINOR, KIND_STEP, KIND_MAJOR},
    [KIND_COMPACT] = {KIND_COMPACT, KIND_MAJOR},
    [KIND_STEP] = {KIND_STEP, KIND_MINOR, KIND_MAJOR},
    [KIND_EMERGENCY] = {KIND_EMERGENCY, KIND_MAJOR},
};

void collector_offer_kinds(unsigned kinds)
{
    const enum kind *kind = nearest[options.kind.number];

    while (*kind != KIND_MAJOR && !(kinds & KIND_BIT(*kind)))
        kind++;
    journal->kind = collector_kind = *kind;
    journal->kinds = kinds;
}

void collector_begin(struct visit *visit)
{
    collection_begin(visit);
    poison_renew();
}
