/* JSON whose long arrays are written item by item, so that they are never in memory at once.
 * Each function steals the reference that it is given. The caller checks the stream for errors. */
#ifndef GCSTRESS_CLI_BASE_JSON_H
#define GCSTRESS_CLI_BASE_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* An integer or, if the count does not fit jansson's 63 bits, the nearest real. */
json_t *json_count(uint64_t count);

/* Start from {.out = stream}. */
struct json_stream {
    FILE *out;
    bool after_item;
};

/* Begins an object, as an item of the open array if there is one. It has the members of `head`, at
 * least one, and then the array `key`, which is open until json_stream_close. */
void json_stream_open(struct json_stream *stream, json_t *head, const char *key);
void json_stream_add(struct json_stream *stream, json_t *item);
void json_stream_close(struct json_stream *stream);

#endif
