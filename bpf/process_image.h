/* An image is a process from its fork or exec to its next exec or its end. Each has its own links,
 * and its own profile. */
#ifndef BPF_PROCESS_IMAGE_H
#define BPF_PROCESS_IMAGE_H

#include "bpf/calls/pairing.h"
#include "bpf/planner.h"

struct process_image {
    uint32_t number;
    pid_t process;
    uint64_t start, end;           /* CLOCK_MONOTONIC; end is 0 while it runs */
    char name[THREAD_NAME_SIZE];   /* for a process that ended before its arguments were read */
    char **arguments;              /* at least one, or NULL */
    struct probed_module *program; /* or NULL */
    GPtrArray *modules;            /* those whose probes it has, or had */
    bool is_launcher;              /* mmrec's own child, before it becomes the command */
    bool uses_mmrec;               /* so it may have scopes of its own */
    bool has_generated_code;       /* it has had anonymous executable memory */
    bool is_last;                  /* it has ended, and not in an exec */
    bool runs_on;                  /* after the end of the recording */
    bool is_late;                  /* it ran for a while before some of its probes were in place */
    bool is_leaderless;            /* its main thread has ended, and others ran on */
    int failure;                   /* the errno for which some probes were never in place, or 0 */

    GHashTable *mapped;  /* modules */
    GHashTable *files;   /* the mapped modules that /proc has shown, by device and inode */
    GArray *code;        /* where those are mapped */
    GHashTable *links;   /* by shard, arrays of descriptors */
    GHashTable *returns; /* by return address, the shard of its probe, or NULL */

    /* The collector's. */
    struct collector *collector;
    struct pairing *pairing; /* NULL once all its hits have been paired */
    uint64_t hits_sent;      /* at its end; see struct notice */
    void *output;            /* the observer's */
};

struct process_image *process_image_create(uint32_t number, pid_t process, uint64_t start);
void process_image_destroy(struct process_image *image);

/* Reads the image's command line and program from /proc. */
void process_image_identify(struct process_image *image, struct planner *planner);

/* Adds the files that the image has mapped, and removes those that it has unmapped. False if /proc
 * does not say. */
bool process_image_find_modules(struct process_image *image, struct planner *planner);
/* The module at an address of the process as of process_image_find_modules(), or NULL. Turns the
 * address into the module's own. */
struct probed_module *process_image_locate(const struct process_image *image, uint64_t *address);
/* Whether a debugger or another tracer is attached. */
bool process_image_is_traced(const struct process_image *image);
/* Adds the files that the image's program is going to map. */
void process_image_foresee_modules(struct process_image *image, struct planner *planner);

#endif
