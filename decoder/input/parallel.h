/* Reads a set of inputs on all cores. Each file is analysed by itself, with a catalog of its own,
 * and the parts are merged in the order of the files, so the number of cores changes no result. */
#ifndef DECODER_INPUT_PARALLEL_H
#define DECODER_INPUT_PARALLEL_H

#include "decoder/input/inputs.h"

/* An analysis that can be done in parts. A part is a context for the visitor, as the whole is. */
struct division {
    profile_visitor *visitor;
    /* On any thread, while others are merged: it may read only what merging leaves alone. */
    void *(*create_part)(const void *whole, struct catalog *catalog);
    /* On the calling thread. `name` is that of the part's file. */
    bool (*merge_part)(void *whole, void *part, const char *name, GError **error);
    void (*destroy_part)(void *part);
};

/* As inputs_visit(), which it is for one file: that needs no thread and no part. At most a few
 * parts for each core exist at a time. */
bool inputs_visit_in_parallel(struct inputs *inputs, const struct division *division, void *whole,
                              GError **error);

#endif
