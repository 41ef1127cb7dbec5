/* The uprobe collector: follows a tree of processes, and keeps their probes in place. Its steps
 * are init, load, start, launch or attach, then serve and resume in the caller's loop, and stop.
 * After that, pairing_replay() gives each image's events. One thread makes all the calls. */
#ifndef BPF_COLLECTOR_H
#define BPF_COLLECTOR_H

#include "bpf/hit_spool.h"
#include "bpf/linker.h"

struct tracer {
    GHashTable *awaited;  /* by thread, the signal that a probe has sent to make it stop */
    GHashTable *released; /* the threads to let go of at their next stop */
    bool releases_all;
};

struct collector {
    struct planner planner;
    struct hit_spool *spool;
    GPtrArray *images; /* in the order of their starts */
    uint64_t start, end;

    struct linker linker;
    struct tracer tracer;
    struct ring_buffer *notices;
    GHashTable *running;      /* images, by number */
    GHashTable *stale_shards; /* with functions that have been dropped */
};

/* Checks the settings, which must outlive the collector. Call collector_finish even if this
 * fails. */
bool collector_init(struct collector *collector, const struct probe_settings *settings,
                    GError **error);
void collector_finish(struct collector *collector);

/* Fails as kernel_side_load does. */
bool collector_load(struct collector *collector, GError **error);

/* Starts threads and raises the limit on open files, so fork the command first. */
bool collector_start(struct collector *collector, const char *folder, GError **error);

/* Follows a child that has yet to exec the program at path. If the child is not traced, only that
 * program and its libraries are sure to be probed from their start. */
bool collector_launch(struct collector *collector, pid_t child, const char *path, char **command,
                      bool is_traced, GError **error);
bool collector_attach(struct collector *collector, pid_t process, GError **error);

/* Readable when there is something to serve. */
int collector_descriptor(const struct collector *collector);
void collector_serve(struct collector *collector);

/* For each stop that waitpid reports. Returns whether the thread stays stopped, for job control. */
bool collector_resume(struct collector *collector, pid_t thread, int status);

/* Ends the recording and removes the probes. Stops must still be resumed. */
void collector_stop(struct collector *collector);

/* Traces a process and all that it starts. False, with errno set, if that is not allowed. */
bool collector_seize(pid_t process);

#endif
