/* An image is a process from its fork or exec to its next exec or its end. Each has its own links,
 * and its own profile. */
#ifndef BPF_PROCESS_IMAGE_H
#define BPF_PROCESS_IMAGE_H

#include "bpf/planner.h"

struct process_image {
    uint32_t number;
    pid_t process;
    uint64_t start, end;           /* CLOCK_MONOTONIC; end is 0 while it runs */
    char **arguments;              /* at least one, or NULL */
    struct probed_module *program; /* or NULL */
    GPtrArray *modules;            /* those whose probes it has, or had */
    bool is_launcher;              /* mmrec's own child, before it becomes the command */
    bool has_own_scopes;           /* so automatic probes were left out, or their hits are to be */
    bool is_late;                  /* it ran for a while before some of its probes were in place */
    bool is_leaderless;            /* its main thread has ended, and others ran on */
    int failure;                   /* the errno for which some probes were never in place, or 0 */

    GHashTable *mapped; /* modules */
    GHashTable *files;  /* the mapped modules that /proc has shown, by device and inode */
    GHashTable *links;  /* by shard, arrays of descriptors */
};

struct process_image *process_image_create(uint32_t number, pid_t process, uint64_t start);
void process_image_destroy(struct process_image *image);

/* Reads the image's command line and program from /proc. */
void process_image_identify(struct process_image *image, struct planner *planner);

/* Adds the files that the image has mapped, and removes those that it has unmapped. False if /proc
 * does not say. */
bool process_image_find_modules(struct process_image *image, struct planner *planner);
/* Adds the files that the image's program is going to map. */
void process_image_foresee_modules(struct process_image *image, struct planner *planner);

#endif
