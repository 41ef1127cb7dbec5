/* Saves snapshots and periods while the command runs: makes and numbers their folders, has the
 * service and the engines fill them, and removes the oldest periods. */
#ifndef TOOLS_RECORD_SAVING_H
#define TOOLS_RECORD_SAVING_H

#include "tools/record/engine_choice.h"
#include "tools/record/service/service.h"

struct saving {
    const struct session *session;
    const struct engine_choice *choice;
    struct service *service; /* or NULL */
    uint64_t period_end;     /* or 0 */
    unsigned periods;
    unsigned snapshots;
    GQueue kept_periods; /* the oldest first */
    uint64_t size_of_periods;
};

/* The first period starts now. */
void saving_start(struct saving *saving);
/* When saving_serve() has something to do, in CLOCK_MONOTONIC, or UINT64_MAX. */
uint64_t saving_due(const struct saving *saving);
void saving_serve(struct saving *saving);
/* Takes a snapshot that has been asked for, even if it is not due yet. No period closes after it.
 */
void saving_stop(struct saving *saving);
void saving_take_snapshot(struct saving *saving);
/* With --every, once the recording is complete: makes its profiles the last period. */
void saving_close_last_period(struct saving *saving);
void saving_finish(struct saving *saving);

#endif
