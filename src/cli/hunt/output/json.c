#include "cli/hunt/output/output.h"

#include "cli/base/json.h"
#include "cli/base/quote.h"
#include "cli/hunt/output/diagnosis.h"

#include <stdlib.h>

enum { JSON_FORMAT = 1 };

static json_t *test_json(const struct known_test *test)
{
    return json_text(test != NULL ? test->name : NULL);
}

static json_t *kinds_json(unsigned kinds)
{
    json_t *list = json_array();
    for (enum kind kind = 0; kind < KINDS; kind++)
        if (kinds & KIND_BIT(kind))
            json_array_append_new(list, json_string(kind_names[kind]));
    return list;
}

static json_t *finding_json(const struct finding *finding)
{
    json_t *others = json_array();
    for (size_t i = 0; i < finding->other_tests.count; i++)
        json_array_append_new(others, test_json(finding->other_tests.items[i]->test));
    json_t *json = checked(json_pack(
        "{ss so so ss ss si si so}", "evidence", evidence_names[finding_evidence(finding)], "test",
        test_json(finding->failure.test), "plan", json_text(finding->plan), "collector",
        finding->collector, "kind", kind_names[finding->schedule.kind], "failed",
        finding->tally.failed, "runs", finding->tally.runs, "other_tests", others));
    add_diagnosis_json(json, finding->diagnosis);
    return json;
}

char *verdict_json(const struct verdict *verdict)
{
    json_t *focus = json_array(), *set_aside = json_array(), *findings = json_array(),
           *notes = json_array();
    for (const struct code_coverage *entry = verdict->code;
         entry < verdict->code + verdict->code_count; entry++)
        json_array_append_new(
            focus, json_pack("{so so so so so}", "library", json_text(entry->code->name), "path",
                             json_text(entry->code->path), "places", json_count(entry->places),
                             "collections", json_count(entry->collections), "kinds",
                             kinds_json(entry->kinds)));
    for (size_t i = 0; i < verdict->set_aside_count; i++)
        json_array_append_new(set_aside,
                              json_pack("{so ss}", "test", test_json(verdict->set_aside[i].test),
                                        "why", aside_names[verdict->set_aside[i].why]));
    for (size_t i = 0; i < verdict->finding_count; i++)
        json_array_append_new(findings, finding_json(&verdict->findings[i]));
    for (size_t i = 0; i < verdict->notes.count; i++)
        json_array_append_new(notes, json_text(verdict->notes.items[i]));

    json_t *json = checked(json_pack(
        "{si si si so so so so so so so}", "format", JSON_FORMAT, "status", verdict->status, "runs",
        verdict->runs, "reason", json_text(verdict->reason), "tests",
        json_count(verdict->test_count), "focus", focus, "set_aside", set_aside, "findings",
        findings, "unconfirmed",
        verdict->doubt != NULL ? finding_json(verdict->doubt) : json_null(), "notes", notes));
    char *text = checked(json_dumps(json, JSON_INDENT(2))), *whole = formatted("%s\n", text);
    free(text);
    json_decref(json);
    return whole;
}
