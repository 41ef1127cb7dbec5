/* A way to record, as the driver sees it. The driver calls an engine's steps in the order in which
 * they stand here. Every step but `check` may be NULL. */
#ifndef TOOLS_RECORD_BASE_ENGINE_H
#define TOOLS_RECORD_BASE_ENGINE_H

#include <sys/resource.h>
#include <sys/types.h>

#include "decoder/base/error.h"
#include "recorder/store/budget.h"
#include "tools/record/base/request.h"

struct driver;

/* One recording, from the driver's side. It lasts until the engines are destroyed. */
struct session {
    const struct record_request *request;
    const char *folder;      /* absolute */
    char **command;          /* what is run; `prepare` may wrap it. Empty with -p. */
    _Atomic pid_t process;   /* the command's process, or that of -p; known from `attach` on */
    bool is_traced;          /* set by an engine's `attach` that makes mmrec the command's tracer */
    _Atomic bool has_probes; /* set by an engine before it places any */
    struct stack_feed *feed; /* set by an engine's `prepare` that wants the samples' stacks */
    _Atomic bool has_ended; /* the command has been waited for, so `status` and `usage` are known */
    int status;
    struct rusage usage;
    /* For all the recording's profiles; see builder_process.budget. */
    struct mmrec_budget *budget;
    /* Takes the closed profiles of scopes, hooks and probes, from `attach` to `stop`. */
    struct ended_profiles *ended;
    /* With --keep-last: where an engine reports an interval that passes a trigger's threshold. */
    struct snapshot_requests *snapshot_requests;
    /* For an engine that is about to overwrite a trigger's events: saves the snapshot that has been
     * asked for at once. Call it on the driver's thread, before `stop`. */
    void (*save_snapshot)(struct driver *driver);
    struct driver *driver;
};

/* Writes closed profiles into `folder`, which is new, and is renamed afterwards. `error` may be
 * NULL. */
typedef bool engine_saver(void *state, const struct session *session, const char *folder,
                          GError **error);

struct engine {
    const char *subject; /* what it records, for messages: "samples" */
    /* Finds out whether the engine can record, before any file is changed, and returns the state
     * that the other steps get. NULL without an error means that it has nothing to do. */
    void *(*check)(const struct record_request *request, GError **error);
    /* Before the fork: sets the environment that the command inherits. */
    bool (*prepare)(void *state, struct session *session, GError **error);
    /* The process is a child that has yet to exec the command, or else that of -p. The signals that
     * the driver awaits are blocked by now, so new threads do not take them. */
    bool (*attach)(void *state, struct session *session, GError **error);

    /* While the command runs. `serve` follows each wake-up of the driver, which also polls
     * `descriptor`. `resume` gets each stop that waitpid() reports to a tracer, and returns whether
     * the thread stays stopped for job control. */
    int (*descriptor)(void *state);
    void (*serve)(void *state);
    bool (*resume)(void *state, pid_t thread, int status);
    /* Between `attach` and `stop`: on the driver's thread, or on another while the driver calls
     * only `resume`. `snapshot` copies what --keep-last holds. `close_period` writes what came
     * since the last period of --every; what `finish` leaves in the session's folder then becomes
     * the last period. An engine that lacks one refuses its option. */
    engine_saver *snapshot;
    engine_saver *close_period;
    /* Completes a closed profile of intervals, which may be another engine's, before mmrec adds it
     * up with others. It is called on another thread, until `finish`. */
    void (*complete_profile)(void *state, const char *path);
    /* Called once: when the command ends, or earlier for --duration or an interrupted -p. */
    void (*stop)(void *state, const struct session *session);

    /* Completes the engine's profiles. It sets no error if the user has been told the cause. */
    bool (*finish)(void *state, struct session *session, GError **error);
    /* Why the folder has no profile. The caller frees the text. */
    char *(*explain_empty)(void *state);
    void (*destroy)(void *state);
};

extern const struct engine scopes_engine, hooks_engine, probes_engine, phases_engine, exact_engine,
    sampler_engine, watcher_engine;

#endif
