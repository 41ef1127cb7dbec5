/* Turns an image's hits into events that nest. */
#ifndef BPF_PAIRING_H
#define BPF_PAIRING_H

#include "bpf/hit_spool.h"
#include "bpf/process_image.h"

/* Between an event's label and each of its arguments. */
#define ARGUMENT_SEPARATOR "\x1e"

enum paired_type {
    PAIRED_INTERVAL,
    PAIRED_INSTANT,
    PAIRED_THREAD_NAME
};

struct paired_event {
    enum paired_type type;
    const char *kind;
    const char *text; /* valid UTF-8, and only during the visit */
    uint32_t thread;
    uint64_t start, end;
    bool is_unfinished; /* its end is inferred */
    bool ends_at_jump;  /* and is that of a tail call, which went on unseen */
};

/* Calls visitor for the events of each thread in the order of their ends. Calls that are open at
 * last end at the time given, or with their thread's last hit if that is later. False if the spool
 * cannot be read. */
typedef void paired_visitor(void *context, const struct paired_event *event);
bool pairing_replay(const struct hit_spool *spool, const struct planner *planner,
                    const struct process_image *image, uint64_t end, paired_visitor *visitor,
                    void *context);

#endif
