#include "cli/hunt/diagnose/proofs.h"

#include "cli/base/memory.h"
#include "cli/base/quote.h"
#include "cli/hunt/diagnose/faults.h"
#include "cli/hunt/output/diagnosis.h"
#include "cli/read/labels.h"

#include <stdlib.h>

static bool is_first_showing(json_t *shown, const struct diagnosis *diagnosis)
{
    char *headline = diagnosis_headline(diagnosis);
    bool is_first = json_object_get(shown, headline) == NULL;

    json_object_set_new(shown, headline, json_true());
    free(headline);
    return is_first;
}

void print_diagnoses(FILE *out, const struct process *process, bool with_crashes)
{
    json_t *shown = checked(json_object());
    const struct diagnosis *diagnosis;

    for (size_t cursor = 0; (diagnosis = next_diagnosis(process, &cursor)) != NULL;) {
        if (diagnosis->heap_fault != NULL || (!diagnosis->is_proof && !with_crashes) ||
            !is_first_showing(shown, diagnosis))
            continue;
        if (json_object_size(shown) == 1) {
            char *name = process_label(process);

            fprintf(out, "gcstress: in %s:\n", name);
            free(name);
        }

        print_diagnosis(out, diagnosis, NULL);
        print_sentences(out, diagnosis->advice);
    }
    json_decref(shown);
}

json_t *diagnoses_json(const struct process *process)
{
    json_t *array = checked(json_array());
    const struct diagnosis *diagnosis;

    for (size_t cursor = 0; (diagnosis = next_diagnosis(process, &cursor)) != NULL;) {
        json_t *object = checked(
            json_pack("{s:s, s:o, s:o}", "evidence", diagnosis->is_proof ? "proof" : "crash",
                      "test", json_text(diagnosis->test_name), "signal",
                      diagnosis->signal ? json_integer(diagnosis->signal) : json_null()));

        add_diagnosis_json(object, diagnosis);
        json_array_append_new(array, object);
    }
    return array;
}
