#include "cli/base/json.h"

#include "cli/base/memory.h"

#include <stdlib.h>

/* Times are written in microseconds. This many digits keep a week's worth exact to the nanosecond,
 * and do not show binary rounding. */
enum { DIGITS = 15 };

json_t *json_count(uint64_t count)
{
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

static void put_item(struct json_stream *stream, const char *before, json_t *value, size_t flags)
{
    char *text = checked(json_dumps(checked(value), flags | JSON_REAL_PRECISION(DIGITS)));
    fprintf(stream->out, "%s%s%s", stream->after_item ? ",\n" : "", before, text);
    free(text);
    json_decref(value);
}

void json_stream_open(struct json_stream *stream, json_t *head, const char *key)
{
    put_item(stream, "{", head, JSON_EMBED);
    fprintf(stream->out, ", \"%s\": [\n", key);
    stream->after_item = false;
}

void json_stream_add(struct json_stream *stream, json_t *item)
{
    put_item(stream, "", item, 0);
    stream->after_item = true;
}

void json_stream_close(struct json_stream *stream)
{
    fputs("]}", stream->out);
    stream->after_item = true;
}
