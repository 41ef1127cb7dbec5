/* Parses the text of a trace.log. It has a block for each function, and then a line on the timer:
 *
 *     ------------------
 *             COUNT   CALLER              any number of these
 *     SYMBOL  CALLS   TOTAL   SELF        in ticks
 *             COUNT   CALLEE              any number of these
 *
 *     ======== Timer Is 3579545 Ticks/Sec, Times are in Microsecs ========
 *
 * The table after that says the same again, rounded, and is passed over. */
#ifndef DECODER_DLANG_LOG_H
#define DECODER_DLANG_LOG_H

#include "decoder/model/calls.h"

struct trace_log {
    struct call_table table; /* its functions have no labels yet */
    struct names symbols;    /* numbered like the functions */
    uint64_t frequency;      /* or 0 */
    bool is_cut_short;
    size_t last_line; /* that was taken */
};

bool trace_log_recognise(const uint8_t *head, size_t size);

void trace_log_init(struct trace_log *log);
void trace_log_finish(struct trace_log *log);

/* Cuts up `text`, which has a NUL after its `size` bytes. `name` is for messages. */
bool trace_log_parse(struct trace_log *log, const char *name, char *text, size_t size,
                     GError **error);

#endif
