/* What the reader of one input format provides. decoder/input/formats.c lists the readers. */
#ifndef DECODER_MODEL_INPUT_FORMAT_H
#define DECODER_MODEL_INPUT_FORMAT_H

#include "decoder/model/model.h"

struct progress_share;
struct record_pass;

/* A reader reports failure in profile->error. The other members are as described in model.h. */
struct input_format {
    const char *name;
    const char *extension;
    uint64_t size_limit; /* past which `open` refuses a file, or 0 */
    /* Whether a file that starts with these bytes is meant to be in this format. */
    bool (*recognise)(const uint8_t *head, size_t size);
    /* NULL, unless a file holds several processes. `open` finds the result in source->bundle. */
    struct bundle *(*load)(struct source *source, const struct cost_choice *choice,
                           struct progress_share *progress, GError **error);
    /* Fills in the profile, and sets profile->reader, which is closed even after a failure. */
    void (*open)(struct profile *profile);
    /* NULL, unless the format has an `offer`. A quicker `open`, after which nothing is read. */
    void (*peek)(struct profile *profile);
    void (*close)(void *reader);
    void (*rewind)(void *reader, enum direction direction);
    bool (*read)(void *reader, struct batch *batch);
    struct arguments (*arguments)(void *reader, const struct event *event);
    uint32_t (*stack)(void *reader, const struct event *event); /* NULL if it has no stacks */
    /* NULL, unless a file holds more than its events. See raw_record.h. */
    bool (*records)(struct record_pass *pass, GError **error);
};

#endif
