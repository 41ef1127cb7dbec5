/* From Linux 6.12 on, a thread with a short slice gets a busy CPU soon after it wakes. A higher
 * priority takes privileges. */
#include "tools/record/base/priority.h"

#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SHORTEST_SLICE = 100 * 1000 /* in nanoseconds */
};

void priority_raise(void)
{
    setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MIN);
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0) {
        attributes.runtime = SHORTEST_SLICE;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}
