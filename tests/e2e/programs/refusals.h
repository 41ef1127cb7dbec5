/* Makes system calls fail, as a sandbox or a faulty disk does. */
#ifndef TESTS_REFUSALS_H
#define TESTS_REFUSALS_H

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "scenario.h"

#define FAIL_WITH(error) (SECCOMP_RET_ERRNO | (error))

/* A call is refused if the low half of one of its arguments passes a test. */
static const struct rule {
    const char *name;
    unsigned call;
    unsigned action;
    unsigned argument;
    unsigned short test;
    unsigned operand;
} rules[] = {
    {"io_uring", SYS_io_uring_setup, FAIL_WITH(EPERM), 0, BPF_JGE, 0},
    {"io_uring_on_pain_of_death", SYS_io_uring_setup, SECCOMP_RET_KILL_PROCESS, 0, BPF_JGE, 0},
    {"io_uring_enter", SYS_io_uring_enter, FAIL_WITH(EPERM), 0, BPF_JGE, 0},
    {"close_range", SYS_close_range, FAIL_WITH(ENOSYS), 0, BPF_JGE, 0},
    {"fallocate", SYS_fallocate, FAIL_WITH(EOPNOTSUPP), 0, BPF_JGE, 0},
    {"direct", SYS_openat, FAIL_WITH(EINVAL), 2, BPF_JSET, O_DIRECT},
    {"perf_permission", SYS_perf_event_open, FAIL_WITH(EACCES), 0, BPF_JGE, 0},
    {"bpf", SYS_bpf, FAIL_WITH(EPERM), 0, BPF_JGE, 0},
    {"perf_events", SYS_perf_event_open, FAIL_WITH(ENOENT), 0, BPF_JGE, 0},
    {"perf_call", SYS_perf_event_open, FAIL_WITH(ENOSYS), 0, BPF_JGE, 0},
    {"clone3", SYS_clone3, FAIL_WITH(EAGAIN), 0, BPF_JGE, 0},
    {"writes_past_1M", SYS_pwrite64, FAIL_WITH(EIO), 3, BPF_JGE, 1 << 20},
};

/* From now on, in every thread and child. */
static inline void refuse(const char *name)
{
    const struct rule *rule = rules;
    while (strcmp(rule->name, name) != 0)
        REQUIRE(++rule < rules + sizeof rules / sizeof *rules);
    unsigned low_half = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0;
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, rule->call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                 offsetof(struct seccomp_data, args) + 8UL * rule->argument + low_half),
        BPF_JUMP(BPF_JMP | rule->test | BPF_K, rule->operand, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, rule->action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) ==
            0);
}

#endif
