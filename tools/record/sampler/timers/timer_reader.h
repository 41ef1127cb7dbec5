/* mmrec's end of one process's buffer, which recorder/timers/protocol.h describes. The process
 * can write to the buffer at any time, so nothing in it is trusted. */
#ifndef TOOLS_RECORD_SAMPLER_TIMERS_TIMER_READER_H
#define TOOLS_RECORD_SAMPLER_TIMERS_TIMER_READER_H

#include "recorder/timers/protocol.h"

struct timer_reader {
    struct timer_buffer *buffer;
    size_t large_slots;
    int descriptor;
    uint64_t read_count;
};

/* The record's size is within its slot, and its name ends with NUL. */
typedef void timer_record_visitor(void *context, const struct timer_record *record,
                                  const void *payload);

/* Maps the buffer that a process has passed. The caller closes `memory`, which would keep the
 * process's lock held. NULL on failure. */
struct timer_reader *timer_reader_open(int memory);
void timer_reader_close(struct timer_reader *reader);

/* Visits the records that are ready, in order, and frees their slots. */
void timer_reader_drain(struct timer_reader *reader, timer_record_visitor *visit, void *context);
/* Whether the process has ended or called exec, so that no more records can come. */
bool timer_reader_is_abandoned(const struct timer_reader *reader);

#endif
