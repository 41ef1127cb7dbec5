/* A place in a program's code, as the symbolizer gives it, profiles store it and the model shows
 * it. All text is valid UTF-8, and belongs to whoever made the location. */
#ifndef RECORDER_OFFLINE_LOCATION_H
#define RECORDER_OFFLINE_LOCATION_H

#include <stdbool.h>
#include <stdint.h>

/* Profiles store these numbers, so a new origin goes at the end. */
enum code_origin {
    CODE_OF_USER,
    CODE_OF_KERNEL,
    CODE_OF_JIT,
    CODE_OF_WAIT,  /* no code: the innermost frame of a wait, which says its kind */
    CODE_OF_SCOPE, /* no code: a scope that was open around a sample */
    CODE_ORIGIN_COUNT
};

/* A function that is running at a location, and how far it has come. */
struct source_frame {
    const char *function;
    const char *file;    /* the path of the source, or NULL */
    uint32_t line;       /* in `file`, or 0. For all frames but the innermost, that of the call. */
    uint32_t first_line; /* where the function is defined, if that is in `file`; or 0 */
};

struct location {
    /* Differs from the number of every other location of the same maker, past or future. */
    uint64_t number;
    const char *module;   /* the path of the file that holds the code, or NULL */
    const char *build_id; /* of the module, in hexadecimal, or NULL */
    /* Within the instruction, as the module was linked. For a caller that is one less than the
     * return address. 0 if the location stands for more than one address. */
    uint64_t address;
    enum code_origin origin;
    uint32_t frame_count; /* at least 1 */
    /* Innermost first. Each but the last was inlined into the next. */
    const struct source_frame *frames;
};

/* For locations whose equal texts are equal pointers. Their numbers may differ. */
static inline bool locations_are_equal(const struct location *left, const struct location *right)
{
    if (left->address != right->address || left->module != right->module ||
        left->build_id != right->build_id || left->origin != right->origin ||
        left->frame_count != right->frame_count)
        return false;
    for (uint32_t i = 0; i < left->frame_count; i++) {
        const struct source_frame *one = &left->frames[i], *other = &right->frames[i];
        if (one->function != other->function || one->file != other->file ||
            one->line != other->line || one->first_line != other->first_line)
            return false;
    }
    return true;
}

#endif
