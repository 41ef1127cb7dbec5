/* The programs that run in the kernel: one for every uprobe, and one each for fork, exec, exit and
 * context switches. They write nothing to the memory or the registers of any process. */
#include "bpf/program/threads.bpf.h"

/* The kernel lends its tracing helpers only to programs under a licence that the GPL accepts. */
char licence[] SEC("license") = "Dual MIT/GPL";

enum {
    GRACE_OF_EXITS = 32, /* hits */
    SIGNAL_STOP = 19,
    SIGNAL_URGENT = 23,
    FATAL_SIGNAL = 0x7f,      /* the bits of an exit code that hold it */
    PROCESS_IS_EXITING = 0x4, /* the kernel's SIGNAL_GROUP_EXIT */
    THREAD_WAS_KILLED = 0x400 /* its PF_SIGNALED, which another thread's exec sets too */
};

/* Only a program that may sleep can wait for a page that is not in memory yet. */
static __always_inline long read_memory(void *to, __u32 size, __u64 from, bool may_sleep)
{
    return may_sleep ? bpf_copy_from_user(to, size, (void *)from)
                     : bpf_probe_read_user(to, size, (void *)from);
}

static __always_inline __u64 read_register(struct pt_regs *registers, __u8 place)
{
    __u64 value = 0;
    if (place != NO_REGISTER)
        bpf_probe_read_kernel(&value, sizeof value, (char *)registers + place);
    return value;
}

static __always_inline bool evaluate(struct pt_regs *registers, const struct operand *operand,
                                     __u64 *value, bool may_sleep)
{
    *value = (read_register(registers, operand->base) >> operand->shift) +
             read_register(registers, operand->index) * operand->scale + operand->offsets[0];
    for (int load = 1; load <= MOST_LOADS && load <= operand->loads; load++) {
        __u64 loaded = 0, size = load == operand->loads ? operand->size : sizeof loaded;
        asm volatile("" : "+r"(size)); /* so that the verifier sees the check on this register */
        if (size > sizeof loaded || read_memory(&loaded, size, *value, may_sleep))
            return false;
        *value = loaded + operand->offsets[load];
    }
    return true;
}

static __always_inline long read_string(char *to, __u64 from, bool may_sleep)
{
    long size = bpf_probe_read_user_str(to, LONGEST_STRING, (void *)from);
    if (size > 0 || !may_sleep)
        return size;
    bpf_copy_from_user(to, 1, (void *)from);
    bpf_copy_from_user(to, 1, (void *)(from + LONGEST_STRING - 1));
    return bpf_probe_read_user_str(to, LONGEST_STRING, (void *)from);
}

static __always_inline void capture(struct pt_regs *registers, struct probed_thread *thread,
                                    const struct site_rule *rule, bool may_sleep)
{
    for (__u32 i = 0; i < MOST_CAPTURES && i < rule->captures; i++) {
        const struct operand *operand = look_up(&operands, rule->first_capture + i);
        __u64 used = *(volatile __u16 *)&thread->hit.captured_size, value;
        if (!operand || used > sizeof thread->captured - CAPTURE_ROOM)
            return;
        char *to = thread->captured + used;
        long size = 0;
        if (evaluate(registers, operand, &value, may_sleep)) {
            size = sizeof value;
            if (operand->type == OPERAND_STRING)
                size = read_string(to + 1, value, may_sleep);
            else
                bpf_probe_read_kernel(to + 1, sizeof value, &value);
        }
        *to = size > 0 ? CAPTURE_READ : CAPTURE_UNREADABLE;
        thread->hit.captured_size += 1 + (size > 0 ? size : 0);
    }
}

/* Conditions come in pairs, of which the odd one is the opposite of the even one. */
static __always_inline bool holds(__u8 condition, __u64 flags)
{
    __u64 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1, sign = flags >> 7 & 1,
          overflow = flags >> 11 & 1, less = sign ^ overflow;
    __u64 truths = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
                   parity << 5 | less << 6 | (less | zero) << 7;
    return (truths >> (condition >> 1 & 7) ^ condition) & 1;
}

/* glibc keeps the stack pointer in a jmp_buf's seventh word, mixed with a secret of the thread.
 * With another C library the result is implausible, and the present stack pointer is used. */
static __always_inline __u64 find_longjmp_target(struct pt_regs *registers,
                                                 struct task_struct *task)
{
    __u64 mixed = 0, secret = 0;
    bpf_probe_read_user(&mixed, sizeof mixed, (__u64 *)registers->rdi + 6);
    bpf_probe_read_user(&secret, sizeof secret, (char *)task->thread.fsbase + 0x30);
    __u64 target = (mixed >> 17 | mixed << 47) ^ secret;
    return target >> 47 ? registers->rsp : target;
}

/* While a link is being replaced, one trap runs the new link's probe and then the old one's. */
static __always_inline bool is_echo(struct probed_thread *thread, __u64 cookie, __u64 stack_pointer)
{
    if ((__u32)cookie == (__u32)thread->last_cookie && cookie < thread->last_cookie &&
        stack_pointer == thread->last_stack_pointer)
        return true;
    thread->last_cookie = cookie;
    thread->last_stack_pointer = stack_pointer;
    return false;
}

static __always_inline bool is_too_hot(struct shared_state *shared, struct task_struct *task,
                                       struct probed_thread *thread, const struct site_rule *rule)
{
    struct tally *tally = look_up(&tallies, rule->tally);
    if (!tally)
        return true;
    __u64 count = __sync_fetch_and_add(&tally->hits, 1);
    if (!tally->period || tally->is_hot)
        return tally->is_hot;
    __u64 now = read_time(shared), entry = tally->last_entry;
    if (!(rule->roles & ROLE_ENTRY) && entry && entry < now)
        tally->time_inside += now - entry;
    tally->last_entry = rule->roles == ROLE_ENTRY ? now : 0;
    /* The next entry is a better place to turn hot, since that leaves no call open. An
     * interpreter's jumps are exit sites too, and no entry may ever follow them. */
    __u64 grace = rule->roles == ROLE_EXIT ? GRACE_OF_EXITS : 0;
    if (count < tally->allowance + grace + (now - tally->since) / tally->period +
                    tally->time_inside / EARNING_PERIOD)
        return false;
    tally->is_hot = true;
    NOTIFY(shared, task, thread, NOTICE_HOT, .subject = rule->tally);
    return true;
}

/* Sends a notice, and returns whether the thread stops until the collector has acted on it. The
 * signal only makes the thread stop for its tracer, which discards it. SIGURG does nothing even if
 * the tracer dies first. bpf/tracer.c says what undoes SIGSTOP then. */
static __always_inline bool hold(struct shared_state *shared, struct task_struct *task,
                                 struct probed_thread *thread, struct notice *notice)
{
    bool is_blocked = task->blocked.sig[0] >> (SIGNAL_URGENT - 1) & 1;
    notice->signal = is_blocked ? SIGNAL_STOP : SIGNAL_URGENT;
    return send_notice(shared, task, thread, notice) && bpf_send_signal_thread(notice->signal) == 0;
}

/* A tail callee returns to the caller's caller, so a probe there shows the end of the call. The
 * collector checks that the word on the stack is a return address. */
static __always_inline void watch_return(struct shared_state *shared, struct task_struct *task,
                                         struct probed_thread *thread, bool may_ask, bool may_sleep)
{
    struct hit *hit = &thread->hit;
    struct return_key key = {.image = thread->image};
    if (read_memory(&key.address, sizeof key.address, hit->stack_pointer, may_sleep))
        return;
    __u32 *known = bpf_map_lookup_elem(&returns, &key), number = known ? *known : RETURN_REQUESTED;
    if (number != RETURN_REQUESTED) {
        struct tally *tally = look_up(&tallies, number);
        if (!tally || tally->is_hot)
            return;
        __sync_fetch_and_add(&tally->allowance, HITS_EARNED_BY_TAIL_CALL);
        hit->roles |= ROLE_WATCHED;
    } else if (may_ask && (!known || task->ptrace)) {
        bpf_map_update_elem(&returns, &key, &number, BPF_NOEXIST);
        struct notice notice = {
            .type = NOTICE_TAIL_CALL, .subject = hit->site, .return_address = key.address};
        if (hold(shared, task, thread, &notice))
            hit->roles |= ROLE_WATCHED;
    }
    hit->return_address = key.address;
}

static __always_inline int handle_probe(struct pt_regs *registers, bool may_sleep)
{
    struct shared_state *shared = find_state();
    struct task_struct *task = bpf_get_current_task_btf();
    struct probed_thread *thread = shared ? find_thread(shared, task) : 0;
    __u64 cookie = bpf_get_attach_cookie(registers);
    const struct site_rule *rule = look_up(&site_rules, (__u32)cookie);
    if (!thread || !rule || is_echo(thread, cookie, registers->rsp))
        return 0;
    if (rule->roles & ROLE_LOADER) {
        hold(shared, task, thread, &(struct notice){.type = NOTICE_LIBRARIES});
        return 0;
    }
    if (is_too_hot(shared, task, thread, rule))
        return 0;

    struct hit *hit = &thread->hit;
    *hit = (struct hit){.stack_pointer = registers->rsp, .site = cookie, .roles = rule->roles};
    if (rule->condition != ALWAYS && !holds(rule->condition, registers->eflags))
        hit->roles &= ~ROLE_EXIT;
    if (!hit->roles) {
        thread->silent_traps++;
        return 0;
    }
    if (rule->roles & ROLE_RETURN)
        hit->return_address = registers->rip;
    if (rule->roles & ROLE_LONGJMP)
        hit->stack_pointer = find_longjmp_target(registers, task);
    const struct operand *jump = rule->jump ? look_up(&operands, rule->jump) : 0;
    __u64 target;
    if (jump && evaluate(registers, jump, &target, may_sleep))
        hit->jump_distance = (__s64)(target - registers->rip);
    if (rule->watches_return && hit->roles & ROLE_EXIT &&
        (!jump || (__u64)(hit->jump_distance - rule->own_start) >= rule->own_size))
        watch_return(shared, task, thread, rule->watches_return == WATCH_ALL, may_sleep);
    capture(registers, thread, rule, may_sleep);

    /* The verifier keeps perf events from programs that may sleep. */
    hit->time = may_sleep ? read_time(shared) : read_clock(shared, thread);
    __u64 captured_size = *(volatile __u16 *)&hit->captured_size;
    if (captured_size <= sizeof thread->captured)
        send_hit(shared, thread, hit, sizeof *hit + captured_size);
    return 0;
}

SEC("uprobe")
int on_probe(struct pt_regs *registers)
{
    return handle_probe(registers, false);
}

SEC("uprobe.s")
int on_probe_sleepable(struct pt_regs *registers)
{
    return handle_probe(registers, true);
}

static __always_inline void end_thread(struct shared_state *shared, struct probed_thread *thread,
                                       __u16 roles, __u16 name_size)
{
    thread->hit = (struct hit){.time = read_clock(shared, thread),
                               .roles = ROLE_THREAD_END | roles,
                               .captured_size = name_size};
    bpf_get_current_comm(thread->captured, THREAD_NAME_SIZE);
    if (thread->has_hits || shared->reports_all_ends)
        send_hit(shared, thread, &thread->hit, sizeof thread->hit + name_size);
    thread->has_hits = false;
}

static __always_inline __u32 begin_image(struct shared_state *shared, __u32 process)
{
    __u32 image = __sync_fetch_and_add(&shared->last_image, 1) + 1;
    if (bpf_map_update_elem(&images, &process, &image, BPF_ANY))
        __sync_fetch_and_add(&shared->lost_notices, 1);
    return image;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
    struct shared_state *shared = find_state();
    struct probed_thread *creator = shared ? find_thread(shared, parent) : 0;
    if (!creator || creator->process == shared->collector) /* which probes itself for a moment */
        return 0;
    __u32 process = process_of(shared, child);
    if (process != creator->process)
        begin_image(shared, process);
    struct probed_thread *thread = find_thread(shared, child);
    bool shares_memory = BPF_CORE_READ(child, mm) == BPF_CORE_READ(parent, mm);
    if (thread && process != creator->process)
        NOTIFY(shared, child, thread, shares_memory ? NOTICE_VFORK : NOTICE_FORK,
               .subject = creator->image);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
    struct shared_state *shared = find_state();
    struct probed_thread *thread = shared ? find_thread(shared, task) : 0;
    if (!thread)
        return 0;
    end_thread(shared, thread, 0, 0); /* its name is the new program's already */
    __u32 earlier = thread->image;
    thread->id = thread->process; /* whichever thread calls exec becomes the leader */
    thread->image = begin_image(shared, thread->process);
    struct notice notice = {.type = NOTICE_EXEC, .subject = earlier};
    bpf_get_current_comm(notice.name, sizeof notice.name);
    send_notice(shared, task, thread, &notice);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
    struct shared_state *shared = find_state();
    struct probed_thread *thread = shared ? find_thread(shared, task) : 0;
    /* The collector's links outlast it by a moment, in which nobody would release a held thread. */
    if (shared && task->signal->flags & PROCESS_IS_EXITING &&
        process_of(shared, task) == shared->collector)
        shared->is_stopped = true;
    if (!thread)
        return 0;
    end_thread(shared, thread, task->exit_code & FATAL_SIGNAL ? ROLE_KILLED : 0, THREAD_NAME_SIZE);
    __u32 process = thread->process;
    bool is_last = task->signal->live.counter == 0;
    bool ends_alone =
        !(task->signal->flags & PROCESS_IS_EXITING) && !(task->flags & THREAD_WAS_KILLED);
    if (!is_last && ends_alone && thread->id == process)
        NOTIFY(shared, task, thread, NOTICE_LEADER_EXIT);
    thread->id = 0; /* it may be switched out again, but it has no more waits to report */
    if (is_last && bpf_map_delete_elem(&images, &process) == 0)
        NOTIFY(shared, task, thread, NOTICE_EXIT);
    return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool is_preemption, struct task_struct *previous, struct task_struct *next)
{
    struct shared_state *shared = find_state();
    struct probed_thread *leaving = bpf_task_storage_get(&threads, previous, 0, 0);
    struct probed_thread *arriving = bpf_task_storage_get(&threads, next, 0, 0);
    if (!shared)
        return 0;
    if (!leaving) {
        /* Clang would test both with one OR of the pointers, which verifiers before 7.3 refuse. */
        __asm__ volatile("" : "+r"(arriving));
        if (!arriving)
            return 0;
    }
    __u64 now = shared->counter_events ? read_cpu_count(shared) : read_time(shared);
    if (leaving) {
        leaving->count_offset = leaving->is_counting ? leaving->count_offset + now : 0;
        leaving->wait_start = now;
        leaving->was_blocked = !is_preemption && previous->__state != 0;
    }
    if (!arriving)
        return 0;
    arriving->switches++;
    arriving->count_offset -= now;
    arriving->is_counting = true;
    if (shared->records_waits && arriving->wait_start && arriving->id) {
        struct hit hit = {.time = now,
                          .wait_start = arriving->wait_start,
                          .roles = arriving->was_blocked ? ROLE_BLOCKED : ROLE_PREEMPTED};
        send_hit(shared, arriving, &hit, sizeof hit);
    }
    return 0;
}
