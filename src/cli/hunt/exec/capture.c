#include "cli/hunt/exec/capture.h"

#include "cli/base/memory.h"

#include <inttypes.h>

static char *place_of(struct capture *capture, uint64_t offset)
{
    return offset < OUTPUT_HEAD ? &capture->head[offset]
                                : &capture->tail[(offset - OUTPUT_HEAD) % OUTPUT_TAIL];
}

void capture_add(struct capture *capture, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        *place_of(capture, capture->total + i) = bytes[i];
    capture->total += length;
}

struct output capture_output(const struct capture *capture)
{
    struct memstream built;
    FILE *out = memstream_open(&built);
    size_t in_head = capture->total < OUTPUT_HEAD ? capture->total : OUTPUT_HEAD;
    uint64_t rest = capture->total - in_head;
    size_t next = rest % OUTPUT_TAIL;

    fwrite(capture->head, 1, in_head, out);
    if (rest > OUTPUT_TAIL)
        fprintf(out, "\n[%" PRIu64 " bytes left out]\n", rest - OUTPUT_TAIL);
    if (rest >= OUTPUT_TAIL)
        fwrite(capture->tail + next, 1, OUTPUT_TAIL - next, out);
    fwrite(capture->tail, 1, next, out);
    char *bytes = memstream_close(&built);
    return (struct output){bytes, built.length};
}
