/* The few members of kernel structures that the BPF programs read. libbpf finds their real places
 * in the running kernel's type information. */
#ifndef BPF_PROGRAM_KERNEL_TYPES_BPF_H
#define BPF_PROGRAM_KERNEL_TYPES_BPF_H

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned level;
    struct upid numbers[1];
};

typedef struct {
    int counter;
} atomic_t;

struct signal_struct {
    atomic_t live;
    unsigned flags;
};

typedef struct {
    unsigned long sig[1];
} sigset_t;

struct thread_struct {
    unsigned long fsbase;
};

struct task_struct {
    unsigned __state;
    unsigned flags;
    unsigned ptrace;
    struct mm_struct *mm;
    struct task_struct *parent;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct signal_struct *signal;
    sigset_t blocked;
    struct thread_struct thread;
};

#pragma clang attribute pop

#endif
