/* Links: what holds probes in one process, until it is closed or mmrec dies. */
#ifndef BPF_LINKS_H
#define BPF_LINKS_H

#include <linux/bpf.h>

#include "bpf/loader.h"

/* Linux 6.6 added it, so older headers lack its name. */
#define ATTACH_UPROBE_MULTI ((enum bpf_attach_type)48)

struct link_request {
    pid_t process;
    int file; /* a descriptor of the executable or library */
    bool is_for_returns;
    size_t count;
    const uint64_t *offsets, *semaphores, *cookies;
};

/* Whether the kernel has uprobe_multi, in a version that sees all threads of a process. */
bool links_can_be_multiple(void);

/* Appends the descriptors that hold the probes to links, also those made before a failure.
 * Returns 0 or an errno. */
int links_create(const struct kernel *kernel, const struct link_request *request, GArray *links);

/* Closing a link removes its probes at once, and then waits for tens of milliseconds. A closer
 * does that on many threads, whose waits overlap. */
GThreadPool *links_start_closer(void);
/* Empties links. */
void links_close(GThreadPool *closer, GArray *links);
/* Waits until every link is closed. */
void links_finish_closer(GThreadPool *closer);

#endif
