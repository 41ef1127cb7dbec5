/* The bytes of one input, readable at any offset. Readers go backward, so gzip data and pipes are
 * first copied to an unlinked temporary file. */
#ifndef DECODER_MODEL_SOURCE_H
#define DECODER_MODEL_SOURCE_H

#include <stdint.h>

#include "decoder/base/error.h"
#include "recorder/offline/overlay.h"

#define STANDARD_INPUT_PATH "-"

struct source {
    char *name; /* for messages */
    uint64_t size;
    bool is_cut_short;   /* gzip data that ends early */
    bool is_single_shot; /* opening its path again would not give the same bytes */
    bool is_skimmed;
    int descriptor;
    struct mmrec_overlay overlay; /* what a side file adds to a profile that was not closed */
    const char *side_problem;     /* why there is a side file and yet no overlay, or NULL */
    struct bundle *bundle;        /* its processes once they are loaded, or NULL */
    int users;
};

/* The most bytes that the caller takes of an input that starts with `head`. */
typedef uint64_t source_limit(const uint8_t *head, size_t size);

/* A copy ends as soon as it is past the limit. Refusing such a source is left to the caller. */
struct source *source_open(const char *path, source_limit *limit, GError **error);
/* Adds a user. Each user calls source_close(). */
struct source *source_share(struct source *source);
void source_close(struct source *source);

/* Reads exactly `size` bytes, which lie within source->size. Readers have no other way to the
 * input's bytes. */
bool source_read(struct source *source, uint64_t offset, void *buffer, size_t size, GError **error);

/* Says that little of the source will be read, which stops the kernel from reading ahead. */
void source_skim(struct source *source);
/* Has the kernel fetch a part of a skimmed source that will probably be read. */
void source_expect(const struct source *source, uint64_t offset, size_t size);

#endif
