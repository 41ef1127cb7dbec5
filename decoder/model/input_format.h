/* What the reader of one input format provides. To add a format:
 *
 * 1. Make a folder decoder/NAME/. Its reader.c defines `const struct input_format NAME_format`, and
 *    its reader.h declares that. decoder/dlang/ is the smallest example.
 * 2. Give the folder a meson.build that sets NAME_sources. In decoder/meson.build, add its subdir()
 *    and those sources. Add the folder to the table in docs/internals.md.
 * 3. List NAME_format in decoder/input/formats.c.
 *
 * Every command then reads the format, also from gzip data, pipes and folders. A reader gets its
 * bytes from source_read(profile->source, ...), fills in the structs of model.h with the functions
 * under "For readers" there, and fails with FAIL(&profile->error, ...). */
#ifndef DECODER_MODEL_INPUT_FORMAT_H
#define DECODER_MODEL_INPUT_FORMAT_H

#include "decoder/model/model.h"

struct progress_share;
struct record_pass;

/* The calls come in this order: recognise, open, any number of passes, close. A pass is a rewind
 * and then reads until one returns false. `reader` is what `open` stored in profile->reader. */
struct input_format {
    const char *name;      /* as `mmprof info` shows it */
    const char *extension; /* the end of a file name that marks a profile in a folder */
    uint64_t size_limit;   /* past which `open` refuses a file, or 0 */

    /* Whether a file that starts with these bytes, at most 256, is meant to be in this format. */
    bool (*recognise)(const uint8_t *head, size_t size);
    /* Sets profile->reader, and what is known of profile->process. The defaults are times in ns and
     * costs of intervals; a reader of samples sets `cost_source` and `cost_unit`. */
    void (*open)(struct profile *profile);
    /* Frees the reader. It is called even if `open` failed. */
    void (*close)(void *reader);
    /* Starts a pass from the first batch or from the last. Both directions are needed. */
    void (*rewind)(void *reader, enum direction direction);
    /* Points `batch` at the next events, which the reader owns; false at the end, and on failure.
     * A thread's intervals are stored in the order of their ends, and a batch keeps the stored
     * order in either direction. An event's label comes from names_intern() on the catalog's
     * `labels`, its kind from catalog_intern_kind(), its thread from profile_intern_thread(), and a
     * sample's stack from profile_push_location(). */
    bool (*read)(void *reader, struct batch *batch);
    /* The arguments of an event, found by the `detail` that `read` gave it; all zero for none. It
     * may be NULL only if `read` gives nothing but samples and waits. */
    struct arguments (*arguments)(void *reader, const struct event *event);

    /* The rest are optional. */

    /* The stack on which an event other than a sample happened, or NO_STACK. */
    uint32_t (*stack)(void *reader, const struct event *event);
    /* For a file with several processes: parses it once, before `open` is called for each process.
     * `open` finds the result in profile->source->bundle, and its process in profile->member. */
    struct bundle *(*load)(struct source *source, const struct cost_choice *choice,
                           struct progress_share *progress, GError **error);
    /* For a format that sets profile->offer: a quicker `open`, after which no event is read. */
    void (*peek)(struct profile *profile);
    /* For a file that holds more than its events: lists it for `mmprof dump`. See raw_record.h. */
    bool (*records)(struct record_pass *pass, GError **error);
};

#endif
