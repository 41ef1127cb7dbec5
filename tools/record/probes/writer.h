/* Writes events with given times to one profile, through libmmrec. */
#ifndef TOOLS_RECORD_WRITER_H
#define TOOLS_RECORD_WRITER_H

#include "decoder/model.h"
#include "recorder/mmrec.h"

struct timed_event {
    const char *kind;
    const char *text; /* the label and the arguments, with ARGUMENT_SEPARATOR between */
    uint64_t start;
    uint64_t end; /* the same, but for an interval */
    int64_t value;
    uint32_t thread;
    uint8_t type; /* of enum event_type */
    bool is_untimed, is_unfinished;
    bool ends_at_jump; /* as in struct paired_event */
};

struct writer {
    struct mmrec_profiler *profiler;
    uint64_t origin; /* the time that becomes 0 */
    GHashTable *strings;
};

/* Adds a profile to folder. Both return 0 or a negative errno. */
int writer_open(struct writer *writer, const char *folder, struct mmrec_options options,
                uint64_t origin);
int writer_close(struct writer *writer);

void writer_add(struct writer *writer, const struct timed_event *timed);

#endif
