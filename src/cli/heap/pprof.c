#include "cli/heap/heap.h"

#include "cli/base/fail.h"
#include "cli/base/quote.h"
#include "cli/heap/snapshots.h"
#include "cli/heap/stacks.h"
#include "cli/read/labels.h"
#include "cli/read/symbols.h"

#include "src/cli/heap/profile.pb-c.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { VALUES = 4, GZIP_WINDOW = MAX_WBITS + 16, ZLIB_MEMORY_LEVEL = 8 };

struct builder {
    Pprof__Profile profile;
    void **parts; /* every message and string, to be freed at once */
    size_t part_count;
    json_t *numbers; /* of the strings, mappings, functions and locations so far, by a key */
};

static void *keep(struct builder *builder, const void *value, size_t size)
{
    void *copy = memcpy(allocate(1, size), value, size);

    APPEND(builder->parts, builder->part_count, copy);
    return copy;
}

#define KEPT(builder, value) keep((builder), &(value), sizeof(value))

/* Takes over the key. Returns true if it is new, and then `*number` is `next`. */
static bool is_new(struct builder *builder, char *key, size_t next, uint64_t *number)
{
    json_t *known = json_object_get(builder->numbers, key);

    *number = known != NULL ? (uint64_t)json_integer_value(known) : next;
    if (known == NULL)
        json_object_set_new_nocheck(builder->numbers, key, json_integer((json_int_t)next));
    free(key);
    return known == NULL;
}

static int64_t string_of(struct builder *builder, const char *string)
{
    Pprof__Profile *profile = &builder->profile;
    char *text = printable(string != NULL ? string : "");
    uint64_t place;

    if (is_new(builder, formatted("string %s", text), profile->n_strings, &place))
        APPEND(profile->strings, profile->n_strings, keep(builder, text, strlen(text) + 1));
    free(text);
    return (int64_t)place;
}

static uint64_t mapping_of(struct builder *builder, const struct journal_module *module)
{
    Pprof__Profile *profile = &builder->profile;
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    char build_id[2 * sizeof module->build_id + 1] = "";

    for (size_t i = 0; i < module->build_id_length && i < sizeof module->build_id; i++)
        snprintf(build_id + 2 * i, sizeof build_id - 2 * i, "%02x", module->build_id[i]);
    if (!is_new(builder, formatted("mapping %s %s", build_id, module->path),
                profile->n_mappings + 1, &mapping.id))
        return mapping.id;

    /* Addresses are those of the file. pprof is to take the names here, and look for no others. */
    mapping.memory_limit = UINT64_C(1) << JOURNAL_ADDRESS_BITS;
    mapping.file = string_of(builder, module->path);
    mapping.build_id = string_of(builder, build_id);
    mapping.functions_known = mapping.files_known = true;
    mapping.lines_known = mapping.inlining_known = true;
    APPEND(profile->mappings, profile->n_mappings, KEPT(builder, mapping));
    return mapping.id;
}

static uint64_t function_of(struct builder *builder, const struct frame *frame, struct location at)
{
    Pprof__Profile *profile = &builder->profile;
    Pprof__Function function = PPROF__FUNCTION__INIT;
    char *label = frame_label(frame, at.module, at.address);

    function.name = string_of(builder, frame->function != NULL ? frame->function : label);
    function.file = string_of(builder, frame->file);
    if (is_new(builder, formatted("function %" PRId64 " %" PRId64, function.name, function.file),
               profile->n_functions + 1, &function.id))
        APPEND(profile->functions, profile->n_functions, KEPT(builder, function));
    free(label);
    return function.id;
}

static uint64_t location_of(struct builder *builder, struct location at)
{
    Pprof__Profile *profile = &builder->profile;
    Pprof__Location location = PPROF__LOCATION__INIT;

    /* Each process has its own records of modules, and pprof merges the locations that are alike.
     */
    if (!is_new(builder, formatted("location %p %" PRIx64, (const void *)at.module, at.address),
                profile->n_locations + 1, &location.id))
        return location.id;
    location.mapping_id = at.module != NULL ? mapping_of(builder, at.module) : 0;
    location.address = at.address;
    for (const struct frame *frame = frame_at(at.module, at.address); frame != NULL;
         frame = frame->caller) {
        Pprof__Line line = PPROF__LINE__INIT;

        line.function_id = function_of(builder, frame, at);
        line.line = frame->line;
        APPEND(location.lines, location.n_lines, KEPT(builder, line));
    }
    APPEND(profile->locations, profile->n_locations, KEPT(builder, location));
    return location.id;
}

/* The counters of a running process are read at slightly different moments. */
static int64_t difference(uint64_t allocated, uint64_t freed)
{
    return allocated > freed ? (int64_t)(allocated - freed) : 0;
}

static void add_sample(struct builder *builder, const struct journal_stack *record,
                       struct stack stack, Pprof__Label **label)
{
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    int64_t values[VALUES] = {(int64_t)record->allocated.blocks, (int64_t)record->allocated.bytes,
                              difference(record->allocated.blocks, record->freed.blocks),
                              difference(record->allocated.bytes, record->freed.bytes)};
    uint64_t ids[DEPTH_LIMIT];

    /* A stack that was not kept has one frame, which reads "?". */
    sample.n_location_ids = stack.depth > 0 ? stack.depth : 1;
    for (size_t i = 0; i < sample.n_location_ids; i++)
        ids[i] = location_of(builder, stack.frames[i]);
    sample.location_ids = keep(builder, ids, sample.n_location_ids * sizeof *ids);
    sample.n_values = VALUES;
    sample.values = KEPT(builder, values);
    sample.n_labels = 1;
    sample.labels = label;
    APPEND(builder->profile.samples, builder->profile.n_samples, KEPT(builder, sample));
}

static void add_process(struct builder *builder, const struct process *process)
{
    Pprof__Label label = PPROF__LABEL__INIT;
    char *name = process_label(process);

    label.key = string_of(builder, "process");
    label.text = string_of(builder, name);
    free(name);

    Pprof__Label *kept = KEPT(builder, label), **labels = KEPT(builder, kept);
    for (size_t i = 0; i < process->record_count; i++) {
        journal_ref ref = process->records[i].ref;
        const struct journal_stack *record =
            process_record(process, ref, JOURNAL_STACK, sizeof *record);

        if (record != NULL && record->allocated.blocks > 0)
            add_sample(builder, record, stack_at(process, ref), labels);
    }
}

/* pprof takes the first mapping for the program. */
static void add_program(struct builder *builder, const struct process *process)
{
    for (size_t i = 0; i < process->module_count; i++)
        if (strstr(path_name(process->modules[i]->path), ".so") == NULL)
            mapping_of(builder, process->modules[i]);
}

static Pprof__ValueType *value_type(struct builder *builder, const char *type, const char *unit)
{
    Pprof__ValueType value = PPROF__VALUE_TYPE__INIT;

    value.type = string_of(builder, type);
    value.unit = string_of(builder, unit);
    return KEPT(builder, value);
}

static void write_gzipped(FILE *out, const Pprof__Profile *profile)
{
    size_t size = pprof__profile__get_packed_size(profile);
    z_stream stream = {.avail_in = (uInt)size};

    if (size > INT32_MAX)
        fail("the profile would pass pprof's limit of 2 GiB; report on fewer journals");
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, ZLIB_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        fail("zlib cannot start");

    unsigned char *packed = stream.next_in = allocate(size, 1);
    stream.avail_out = (uInt)deflateBound(&stream, size);
    unsigned char *gzipped = stream.next_out = allocate(stream.avail_out, 1);
    pprof__profile__pack(profile, packed);
    if (deflate(&stream, Z_FINISH) != Z_STREAM_END)
        fail("zlib cannot compress the profile");
    fwrite(gzipped, 1, stream.total_out, out);
    deflateEnd(&stream);
    free(gzipped);
    free(packed);
}

static void builder_free(struct builder *builder)
{
    for (size_t i = 0; i < builder->profile.n_locations; i++)
        free(builder->profile.locations[i]->lines);
    free(builder->profile.samples);
    free(builder->profile.mappings);
    free(builder->profile.locations);
    free(builder->profile.functions);
    free(builder->profile.strings);
    json_decref(builder->numbers);
    for (size_t i = 0; i < builder->part_count; i++)
        free(builder->parts[i]);
    free(builder->parts);
}

void heap_write_pprof(FILE *out, const struct tree *tree)
{
    struct builder builder = {.profile = PPROF__PROFILE__INIT, .numbers = checked(json_object())};
    bool any = false;

    string_of(&builder, "");

    /* The names of Go's own heap profiles, for which pprof has flags. Nothing is sampled. */
    Pprof__ValueType *types[VALUES] = {value_type(&builder, "alloc_objects", "count"),
                                       value_type(&builder, "alloc_space", "bytes"),
                                       value_type(&builder, "inuse_objects", "count"),
                                       value_type(&builder, "inuse_space", "bytes")};
    builder.profile.sample_types = types;
    builder.profile.n_sample_types = VALUES;
    builder.profile.default_sample_type = types[VALUES - 1]->type;
    builder.profile.period_type = value_type(&builder, "space", "bytes");
    builder.profile.period = 1;

    for (const struct member *member = tree->members; member < tree->members + tree->count;
         member++) {
        if (heap_of(&member->process) != NULL) {
            add_program(&builder, &member->process);
            add_process(&builder, &member->process);
            any = true;
        }
    }
    if (!any)
        fail("no process here ran under the heap, so none has stacks; run with --collector heap");
    write_gzipped(out, &builder.profile);
    builder_free(&builder);
}
