/* The profile of each sampled process, kept within the size budget, and cut into snapshots and
 * periods. All is for the writer's thread. */
#ifndef TOOLS_RECORD_SAMPLER_SAMPLED_OUTPUTS_H
#define TOOLS_RECORD_SAMPLER_SAMPLED_OUTPUTS_H

#include <semaphore.h>

#include "tools/record/base/engine.h"
#include "tools/record/sampler/jit_code.h"
#include "tools/record/sampler/sample_ring.h"
#include "tools/record/sampler/tasks/journal.h"

/* A profile that has been closed. */
struct sampled_profile {
    char *path;
    uint32_t process;
    uint64_t start, end; /* CLOCK_MONOTONIC */
};

/* A snapshot or a period that the driver waits for. */
struct sample_saving {
    const char *folder;
    bool is_period;
    GError *failure;
    sem_t done;
};

struct recorded_thread {
    uint32_t id;              /* in the profile */
    builder_stack last_stack; /* the user's part of its latest sample, or 0 */
    char *name;               /* or NULL */
    bool is_named;            /* in the present profile */
};

/* A process, from its fork or exec to its next exec or its end. */
struct sampled_output {
    struct builder *builder; /* NULL between profiles, and if the profile could not be created */
    uint32_t process;
    uint64_t start;      /* the profile's time 0 */
    GHashTable *threads; /* of struct recorded_thread, by the system's id */
    struct jit_code jit;
    uint64_t steps_start, steps_size; /* the page in which the kernel steps over probed code */

    char *program, *command;
    GPtrArray *notes; /* the journal's facts and doubts, which each new profile repeats */
    bool has_failed;
    struct mmrec_budget meter; /* of the profile's size; it sets no limit */
    uint64_t charged;          /* how much of that the recording's budget knows of */
    uint64_t ring_size;        /* for the newest samples, or 0 to keep all */
    struct sample_ring ring;   /* the earlier profiles, with a ring_size */
};

struct sampled_outputs {
    const struct session *session;
    const char *sampler;
    struct resolver *resolver;
    GHashTable *running;      /* by process */
    GHashTable *hints;        /* that the user has been given */
    GArray *profiles;         /* of struct sampled_profile: those that are in no ring */
    struct sample_ring ended; /* the rings of the processes that have ended */
    GError *failure;
};

void sampled_outputs_init(struct sampled_outputs *outputs, const struct session *session,
                          const char *sampler, struct resolver *resolver);
/* Returns `profiles`, and sets `error` too if some profile is missing or cut short. */
GArray *sampled_outputs_finish(struct sampled_outputs *outputs, GError **error);

/* For an ENTRY_OPEN. */
void sampled_outputs_open(struct sampled_outputs *outputs, const struct journal_entry *entry);
struct sampled_output *sampled_outputs_find(const struct sampled_outputs *outputs,
                                            uint32_t process);
/* Comes before each addition, whose time is given or 0, and may replace the output's builder. False
 * if it has none. */
bool sampled_outputs_prepare(struct sampled_outputs *outputs, struct sampled_output *output,
                             uint64_t time);
/* Call these before the resolver hears of the exec or the end. */
void sampled_outputs_close(struct sampled_outputs *outputs, struct sampled_output *output);
void sampled_outputs_close_all(struct sampled_outputs *outputs);

void sampled_outputs_save(struct sampled_outputs *outputs, struct sample_saving *saving,
                          uint64_t time);

/* For an ENTRY_FACT or ENTRY_DOUBT. */
void sampled_output_describe(struct sampled_output *output, const struct journal_entry *entry);
struct recorded_thread *sampled_output_find_thread(struct sampled_output *output, uint32_t id);
void sampled_output_name_thread(struct sampled_output *output, uint32_t id, const char *name);

#endif
