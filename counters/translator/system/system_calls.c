#include "counters/translator/system/system_calls.h"

#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/rseq.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/shm.h>

#include "counters/translator/base/guest.h"
#include "counters/translator/code/critical_sections.h"
#include "counters/translator/pins/clocks.h"
#include "counters/translator/pins/joins.h"
#include "counters/translator/pins/random.h"
#include "counters/translator/system/descriptors.h"
#include "counters/translator/system/exec.h"
#include "counters/translator/system/memory_calls.h"
#include "counters/translator/system/perf_events.h"
#include "counters/translator/system/proc_self.h"
#include "counters/translator/system/signal_frames.h"
#include "counters/translator/system/signals.h"
#include "counters/translator/system/stops.h"
#include "counters/translator/system/threads.h"

/* A program's seccomp filter is for its own calls, so it gets a start that lets those of
 * kernel_call() through. The program's calls are made from other addresses. */
static long add_filter(struct system_call *call)
{
    const uint32_t address_at = offsetof(struct seccomp_data, instruction_pointer);
    const uint64_t site = (uint64_t)kernel_call_done;
    const struct sock_filter start[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, address_at),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)site, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, address_at + 4),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(site >> 32), 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_LD | BPF_IMM, 0),
    };
    static struct sock_filter rules[BPF_MAXINSNS];
    static struct sock_fprog filter;
    lock_take();
    if (call->arguments[2] && guest_read(&filter, call->arguments[2], sizeof filter) &&
        filter.len && filter.len <= BPF_MAXINSNS - COUNT_OF(start) &&
        guest_copy(rules + COUNT_OF(start), filter.filter, filter.len * sizeof *rules)) {
        memcpy(rules, start, sizeof start);
        filter = (struct sock_fprog){(unsigned short)(filter.len + COUNT_OF(start)), rules};
        call->arguments[2] = (uint64_t)&filter;
    }
    const long result = kernel_forward_now(call);
    lock_release();
    return result;
}

/* %gs is the translator's. The program may set its base, though it cannot use it. */
static long control_architecture(struct thread *thread, const struct system_call *call)
{
    enum {
        ENABLE_SHADOW_STACK = 0x5001
    };
    switch ((int)call->arguments[0]) {
    case ARCH_SET_GS:
        thread->segment_base = call->arguments[1];
        return 0;
    case ARCH_GET_GS:
        return guest_write(call->arguments[1], &thread->segment_base, sizeof(uint64_t)) ? 0
                                                                                        : -EFAULT;
    case ENABLE_SHADOW_STACK:
        return -EINVAL;
    default:
        return kernel_forward(call);
    }
}

static long change_memory(const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    long result;
    lock_take();
    if (call->number == SYS_mmap)
        result = memory_calls_map(arguments[0], arguments[1], (int)arguments[2], (int)arguments[3],
                                  (int)arguments[4], arguments[5]);
    else if (call->number == SYS_mremap)
        result = memory_calls_remap(arguments);
    else if (call->number == SYS_shmat)
        result = memory_calls_attach_code(call);
    else if (call->number == SYS_brk)
        result = memory_calls_move_break(arguments[0]);
    else if (call->number != SYS_munmap)
        result = memory_calls_protect(call);
    else if (!(result = memory_calls_unmap(arguments[0], arguments[1])))
        perf_events_unmap(arguments[0], arguments[0] + arguments[1]);
    lock_release();
    return result;
}

static void note_userfaultfd(uint64_t address)
{
    struct uffdio_api wanted;
    if (!guest_read(&wanted, address, sizeof wanted))
        return;
    lock_take();
    critical_sections_ignore_constants();
    if (wanted.features & (UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMAP))
        memory_calls_expect_waits();
    lock_release();
}

/* The address of the mask with which a call waits, or 0. */
static uint64_t find_waiting_mask(const struct system_call *call)
{
    uint64_t address = 0;
    switch (call->number) {
    case SYS_rt_sigsuspend:
        return call->arguments[0];
    case SYS_ppoll:
        return call->arguments[3];
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
        return call->arguments[4];
    case SYS_pselect6:
        return call->arguments[5] && guest_read(&address, call->arguments[5], sizeof address)
                   ? address
                   : 0;
    default:
        return 0;
    }
}

static long forward(struct thread *thread, struct system_call *call)
{
    const uint64_t address = find_waiting_mask(call);
    uint64_t mask;
    const bool is_join = settings & EXACT_PIN_JOINS && joins_before_call(call);
    thread->waiting_mask = address && guest_read(&mask, address, sizeof mask) ? &mask : NULL;
    const long result =
        settings & EXACT_PIN_CLOCKS ? clocks_forward(thread, call) : kernel_forward(call);
    thread->waiting_mask = NULL;
    if (result > 0)
        random_after_call(thread, call, (uint64_t)result);
    return is_join && result == -EAGAIN ? 0 : result;
}

static long make(struct thread *thread, struct system_call *call)
{
    uint64_t *arguments = call->arguments;
    long result;
    switch (call->number) {
    case SYS_mmap:
        return perf_events_serve(thread, call, &result) ? result : change_memory(call);
    case SYS_munmap:
    case SYS_mprotect:
    case SYS_pkey_mprotect:
    case SYS_mremap:
    case SYS_brk:
        return change_memory(call);
    case SYS_shmat:
        return arguments[2] & SHM_EXEC ? change_memory(call) : forward(thread, call);
    case SYS_getdents64:
        return descriptors_list_folder(thread, call);
    case SYS_rt_sigaction:
        return signals_set_action(thread, arguments);
    case SYS_rt_sigprocmask:
        thread->takes_faults = false;
        break;
    case SYS_sigaltstack:
        return signal_frames_set_stack(thread, arguments);
    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
    case SYS_vfork:
        return threads_clone(thread, call);
    case SYS_exit:
    case SYS_exit_group:
        return threads_exit(thread, call);
    case SYS_execve:
    case SYS_execveat:
        return exec_run(thread, call, true);
    case SYS_arch_prctl:
        return control_architecture(thread, call);
    case SYS_clock_gettime:
    case SYS_gettimeofday:
    case SYS_time:
    case SYS_times:
    case SYS_getrusage:
        if (!(settings & EXACT_PIN_CLOCKS))
            link_note_input(EXACT_INPUT_CLOCKS, true);
        break;
    case SYS_rseq:
        if (!(result = forward(thread, call)))
            thread->rseq_area = arguments[2] & RSEQ_FLAG_UNREGISTER ? 0 : arguments[0];
        return result;
    case SYS_membarrier:
        critical_sections_await(thread);
        break;
    case SYS_seccomp:
        return arguments[0] == SECCOMP_SET_MODE_FILTER ? add_filter(call) : forward(thread, call);
    case SYS_prctl:
        if ((int)arguments[0] == PR_TASK_PERF_EVENTS_ENABLE ||
            (int)arguments[0] == PR_TASK_PERF_EVENTS_DISABLE)
            perf_events_switch_all(thread, (int)arguments[0] == PR_TASK_PERF_EVENTS_ENABLE);
        if ((int)arguments[0] == PR_SET_SECCOMP && arguments[1] == SECCOMP_MODE_FILTER)
            return add_filter(call);
        return (int)arguments[0] == PR_SET_SYSCALL_USER_DISPATCH ? -EINVAL : forward(thread, call);
    case SYS_perf_event_open:
        return perf_events_open(thread, arguments, &result) ? result : forward(thread, call);
    case SYS_read:
    case SYS_ioctl:
        if (call->number == SYS_ioctl && (uint32_t)arguments[1] == UFFDIO_API)
            note_userfaultfd(arguments[2]);
        return perf_events_serve(thread, call, &result) ? result : forward(thread, call);
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
        if ((result = forward(thread, call)) > 0)
            proc_self_note_write(call, (uint64_t)result);
        return result;
    case SYS_close:
        descriptors_forget(thread, arguments[0], arguments[0]);
        break;
    case SYS_close_range:
        return descriptors_close_range(thread, call);
    case SYS_dup2:
    case SYS_dup3:
        descriptors_make_way(thread, arguments[1]);
        break;
    default:
        break;
    }
    return forward(thread, call);
}

long system_calls_make(struct thread *thread)
{
    const uint64_t *registers = thread->registers;
    struct system_call call = {(int)registers[RAX],
                               {registers[RDI], registers[RSI], registers[RDX], registers[R10],
                                registers[R8], registers[R9]}};
    if (thread->has_signal)
        return KERNEL_RESTART;
    critical_sections_move(thread, NULL);
    joins_start_children(thread, call.number);
    if (call.number == SYS_rt_sigreturn)
        return signals_return(thread);
    char route[DESCRIPTOR_PATH_SIZE];
    descriptors_hide(thread, &call);
    proc_self_redirect(thread->process, &call, route);
    stops_settle(thread);
    const long result = make(thread, &call);
    stops_unsettle(thread);
    return result;
}
