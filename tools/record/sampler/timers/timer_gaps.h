/* Why timers miss a process's samples, as reasons for tasks_note_gap(). */
#ifndef TOOLS_RECORD_SAMPLER_TIMERS_TIMER_GAPS_H
#define TOOLS_RECORD_SAMPLER_TIMERS_TIMER_GAPS_H

#include "recorder/timers/protocol.h"

#define PERF_REMEDY                                                                         \
    "allow perf events, with `sysctl kernel.perf_event_paranoid=2` or Docker's `--cap-add " \
    "PERFMON`"

/* For each gap that a process reports itself. */
extern const char *const timer_gap_reasons[GAP_COUNT];
/* For the gaps that mmrec infers. */
extern const char timer_reason_not_reached[], timer_reason_few_samples[],
    timer_reason_unseen_children[], timer_reason_no_room[], timer_reason_killed[],
    timer_reason_perhaps_killed[];

/* What certainly keeps a running program from greeting mmrec, or NULL. */
const char *timer_find_obstacle(uint32_t process, const uint64_t settings[SETTING_COUNT]);

#endif
