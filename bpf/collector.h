/* The uprobe collector: follows a tree of processes, keeps their probes in place, and passes their
 * events on. Its steps are init, load, start, then launch, attach or adopt, then serve and resume
 * in the caller's loop, and stop. One thread makes all the calls, but see `lock`. */
#ifndef BPF_COLLECTOR_H
#define BPF_COLLECTOR_H

#include <pthread.h>

#include "bpf/hit_queue.h"
#include "bpf/linker.h"
#include "bpf/tracer.h"

struct collector_observer {
    void (*take_event)(void *context, struct process_image *image,
                       const struct paired_event *event);
    /* The image has ended, and had its last event. The command's own image waits for the stop. */
    void (*end_image)(void *context, struct process_image *image);
    /* For learned probes; see struct pairing_setup. */
    void (*list_sampled_calls)(void *context, const struct process_image *image, GArray *calls);
    void *context;
    /* Follows each hit, once the calls are in a state that may be saved. */
    void (*end_hit)(void *context, struct process_image *image);
    bool merges_scopes; /* so an image that uses libmmrec has to give PAIRED_CLOCK events */
};

struct collector {
    struct planner planner;
    GPtrArray *images; /* in the order of their starts; a closed one stays if it had trouble */
    uint64_t start, end;
    uint64_t paired_until; /* in wall time: the hits before it have been passed on */
    pid_t root;
    struct pairing_setup pairing;
    bool is_calibrated; /* pairing.trap_costs have been measured */

    /* While the caller's loop only resumes threads, another thread may take this lock to read the
     * images and to report their progress. */
    pthread_mutex_t lock;

    struct collector_observer observer;
    struct linker linker;
    struct tracer tracer;
    uint64_t swept_at; /* when unused files were last closed */
    struct ring_buffer *notices;
    struct hit_queue *hits;
    GHashTable *paired;       /* the images that have a pairing, by number */
    GHashTable *running;      /* images, by process */
    GHashTable *stale_shards; /* with probes that have become hot */
};

/* Checks the settings, which must outlive the collector. Call collector_finish even if this
 * fails. */
bool collector_init(struct collector *collector, const struct probe_settings *settings,
                    GError **error);
void collector_finish(struct collector *collector);

/* Fails as kernel_side_load does. */
bool collector_load(struct collector *collector, GError **error);

/* Starts threads, so fork the command first. `root` is its process, or that of -p. */
bool collector_start(struct collector *collector, pid_t root,
                     const struct collector_observer *observer, GError **error);

/* Follows a root that has yet to exec the program at path. If the root is not traced, only that
 * program and its libraries are sure to be probed from their start. */
bool collector_launch(struct collector *collector, const char *path, char **command, bool is_traced,
                      GError **error);
bool collector_attach(struct collector *collector, GError **error);
/* For learned probes: follows a process whose program began at `start`, unless it is followed. */
void collector_adopt(struct collector *collector, pid_t process, uint64_t start);

/* The image that a process is running, or NULL. */
struct process_image *collector_find_image(const struct collector *collector, pid_t process);

/* Readable when there is something to serve. */
int collector_descriptor(const struct collector *collector);
void collector_serve(struct collector *collector);

/* Has an image's open calls give their PAIRED_PROGRESS, where their time is known between hits. */
void collector_report_progress(const struct collector *collector,
                               const struct process_image *image);

/* For each stop that waitpid reports. Returns whether the thread stays stopped, for job control. It
 * makes no call to the observer. */
bool collector_resume(struct collector *collector, pid_t thread, int status);

/* Ends the recording and every image, and removes the probes. Stops must still be resumed. */
void collector_stop(struct collector *collector);

#endif
