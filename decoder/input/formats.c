#include "decoder/input/formats.h"

#include "decoder/dlang/reader.h"
#include "decoder/mm/reader.h"
#include "decoder/model/source.h"
#include "decoder/perf/reader.h"

/* The first format that recognises a file reads it. A new format goes here, and into the message of
 * format_of_source() below; decoder/model/input_format.h says how to write its reader. */
const struct input_format *const formats[] = {&mm_format, &perf_format, &dlang_format, NULL};

static const struct input_format *find_format(const uint8_t *head, size_t size)
{
    for (const struct input_format *const *format = formats; *format; format++)
        if ((*format)->recognise(head, size))
            return *format;
    return NULL;
}

uint64_t format_size_limit(const uint8_t *head, size_t size)
{
    const struct input_format *format = find_format(head, size);
    return !format ? 0 : format->size_limit ? format->size_limit : UINT64_MAX;
}

const struct input_format *format_of_source(struct source *source, GError **error)
{
    uint8_t head[256];
    size_t size = (size_t)MIN(sizeof head, source->size);
    if (size == 0) {
        error_set(error, ERROR_NOTHING_THERE, "%s is %s; record or copy it again", source->name,
                  source->is_cut_short ? "cut short" : "empty");
        return NULL;
    }
    if (!source_read(source, 0, head, size, error))
        return NULL;
    const struct input_format *format = find_format(head, size);
    if (!format)
        error_set(
            error, ERROR_NOT_A_PROFILE,
            "%s is not a profile; mmprof reads the .mm_profdata files that mmrec and "
            "measureme write, perf.data, and D's trace.log in UTF-8 or with a byte order mark",
            source->name);
    return format;
}
