/* A thread's time on a CPU is known exactly, and a sample stands for one period of it. Without
 * privileges, a period that ends in the kernel gives no sample. So the time that is left is system
 * time, except for the unfinished last period of each thread and for samples that were lost. The
 * kernel's own figure for system time comes from its ticks, and is too coarse for a short process:
 * it is the least that [kernel] gets and, with a tolerance, the most. Timers may miss any amount
 * of user time without a count of it, so there [kernel] gets that figure alone. */
#include "tools/record/sampler/tasks/cpu_accounting.h"

#include <sys/resource.h>

#include "counters/clock.h"
#include "tools/record/base/procfs.h"
#include "tools/record/sampler/tasks/reporting.h"

#define CHILDREN_FRAME "[children]"

enum {
    LONGEST_TICK =
        10 * MMREC_MILLISECOND, /* by which the kernel's figures may lag, for each thread */
    LARGEST_RESERVE = 100 * MMREC_MILLISECOND,
    TOLERANCE_PERCENT = 3,
    /* What a process may take to free its memory, after the last that the source hears of it. */
    USUAL_TEARDOWN = 2 * MMREC_MILLISECOND,
};

/* A process that is shorter than a period gets one sample or none. That sample stands for the
 * processes that got none too, so it may exceed its own process's time. The excess is a debt, which
 * later processes of the same program pay off with their unsampled time. */
struct sample_debt {
    int64_t owed;
    int64_t ran; /* by the processes that have ended */
};

static struct sample_debt *find_debt(struct tasks *tasks, const struct task_group *process)
{
    const char *name = process->name ? process->name : "";
    struct sample_debt *debt = g_hash_table_lookup(tasks->debts, name);
    if (!debt)
        g_hash_table_insert(tasks->debts, g_strdup(name), debt = g_new0(struct sample_debt, 1));
    return debt;
}

void cpu_accounting_restart(struct task_group *process)
{
    struct accounting *accounting = &process->accounting;
    struct process_status status;
    uint64_t clock;
    if (procfs_read_cpu_time(process->id, &clock))
        accounting->ran = (int64_t)clock;
    if (procfs_read_status(process->id, &status))
        accounting->system_time = (int64_t)status.system_time;
    accounting->charged = accounting->ran_at_reading = accounting->ran;
    accounting->charged_to_kernel = accounting->system_time;
    accounting->residue = 0;
    FOR_EACH_VALUE (struct task, thread, process->threads)
        thread->unseen = 0;
}

static void charge(struct tasks *tasks, struct accounting *accounting, int64_t cost,
                   bool is_in_kernel)
{
    accounting->charged += cost;
    tasks->charged += cost;
    if (is_in_kernel) {
        accounting->charged_to_kernel += cost;
        tasks->charged_to_kernel += cost;
    }
}

void cpu_accounting_add_time(struct tasks *tasks, struct task *thread, int64_t cpu_time)
{
    thread->process->accounting.ran += cpu_time;
    thread->since_sample += cpu_time;
    if (tasks->is_recording)
        tasks->totals.cpu_time += (uint64_t)cpu_time;
    /* The time of libmmrec's threads is nobody's cost. Most of it goes on writing files. */
    if (thread->is_hidden)
        charge(tasks, &thread->process->accounting, cpu_time, true);
    else
        thread->unseen += cpu_time;
}

void cpu_accounting_advance(struct tasks *tasks, struct task *thread, uint64_t time)
{
    if (time <= thread->time)
        return;
    if (thread->is_switched && thread->state == THREAD_RUNNING)
        cpu_accounting_add_time(tasks, thread, (int64_t)(time - thread->time));
    thread->time = time;
}

int64_t cpu_accounting_charge(struct tasks *tasks, struct task *thread, int64_t period,
                              bool is_in_kernel)
{
    if (tasks->counts_events) {
        tasks->unsampled_events -= period;
        return period;
    }
    struct accounting *accounting = &thread->process->accounting;
    int64_t cost = period;
    if (accounting->ran - accounting->charged < period) {
        const struct sample_debt *debt = find_debt(tasks, thread->process);
        const int64_t credit = MIN(2 * period, debt->ran) - debt->owed +
                               (debt->ran + accounting->ran) / 100 * TOLERANCE_PERCENT;
        cost = CLAMP(accounting->ran - accounting->charged + MAX(credit, 0), 1, period);
    }
    accounting->period = period;
    thread->since_sample = 0;
    thread->unseen -= cost;
    charge(tasks, accounting, cost, is_in_kernel);
    return cost;
}

static int64_t find_period(const struct tasks *tasks, const struct accounting *accounting)
{
    return accounting->period ? accounting->period : (int64_t)tasks->period;
}

void cpu_accounting_end_thread(struct tasks *tasks, struct task *thread)
{
    struct accounting *accounting = &thread->process->accounting;
    accounting->residue += CLAMP(thread->unseen, 0, find_period(tasks, accounting) / 2);
}

/* Time on a CPU includes what a hypervisor steals, which the process's clock leaves out. The clock
 * for its part lags by up to a tick for each running thread, and has moved on since `now`. */
bool cpu_accounting_audit(struct task_group *process, uint64_t now)
{
    struct accounting *accounting = &process->accounting;
    struct process_status status;
    uint64_t clock;
    if (!procfs_read_cpu_time(process->id, &clock))
        return false;
    const int64_t elapsed = (int64_t)(mmrec_monotonic_now() - now);
    int64_t running = 0;
    FOR_EACH_VALUE (struct task, thread, process->threads)
        running += thread->state == THREAD_RUNNING;
    const int64_t least = (int64_t)clock - elapsed * MAX(running, 1);
    accounting->ran = CLAMP(accounting->ran, least, (int64_t)clock + running * LONGEST_TICK / 2);
    if (accounting->ran == accounting->ran_at_reading && !process->is_escaped)
        return true;
    if (!procfs_read_status(process->id, &status))
        return false;
    accounting->system_time = (int64_t)status.system_time;
    accounting->ran_at_reading = accounting->ran;
    return status.state != 'Z' || !process->is_escaped;
}

void cpu_accounting_set_usage(struct task_group *process, uint64_t user_time, uint64_t system_time)
{
    struct accounting *accounting = &process->accounting;
    accounting->ran = accounting->ran_at_reading = (int64_t)(user_time + system_time);
    accounting->system_time = (int64_t)system_time;
}

/* By how much the kernel's figure for system time may fall short. */
static int64_t find_tolerance(const struct accounting *accounting)
{
    return 2 * (int64_t)LONGEST_TICK + accounting->ran / 100 * TOLERANCE_PERCENT;
}

/* How much of the time that no sample saw is system time. */
static int64_t find_kernel_part(const struct task_group *process, int64_t unseen)
{
    const struct accounting *accounting = &process->accounting;
    const int64_t known = accounting->system_time - accounting->charged_to_kernel;
    int64_t most = known;
    if (!process->is_escaped && !process->is_polled)
        most += find_tolerance(accounting) + accounting->ran - accounting->ran_at_reading;
    const int64_t likely = MIN(unseen - accounting->residue, most);
    return CLAMP(MAX(known, likely), 0, unseen);
}

struct shares {
    uint64_t time;
    int64_t kernel, not_sampled; /* what is left to hand out */
    int64_t unseen;              /* of the threads that have yet to get their share */
};

static void report_row(struct tasks *tasks, struct task *thread, const char *name, uint64_t time,
                       int64_t cost)
{
    if (cost > 0)
        reporting_add(tasks, thread, reporting_make_row(NULL, name), time, cost);
}

static void hand_out(struct tasks *tasks, struct task *thread, struct shares *shares)
{
    if (thread->unseen <= 0)
        return;
    const double part = (double)thread->unseen / (double)shares->unseen;
    const int64_t kernel = (int64_t)(part * (double)shares->kernel);
    const int64_t not_sampled = (int64_t)(part * (double)shares->not_sampled);
    const uint64_t time = MIN(shares->time, MAX(thread->time, thread->process->start));
    report_row(tasks, thread, MM_FRAME_KERNEL, time, kernel);
    report_row(tasks, thread, MM_FRAME_NOT_SAMPLED, time, not_sampled);
    shares->kernel -= kernel;
    shares->not_sampled -= not_sampled;
    shares->unseen -= thread->unseen;
    thread->unseen -= kernel + not_sampled;
}

/* Each thread gets a share by the time that its own samples leave. */
static void report_rows(struct tasks *tasks, struct task_group *process, struct shares shares)
{
    charge(tasks, &process->accounting, shares.kernel, true);
    charge(tasks, &process->accounting, shares.not_sampled, false);
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    g_ptr_array_extend(threads, process->ended, NULL, NULL);
    FOR_EACH_VALUE (struct task, thread, process->threads)
        g_ptr_array_add(threads, thread);
    for (guint i = 0; i < threads->len; i++) {
        struct task *thread = threads->pdata[i];
        thread->unseen *= !thread->is_hidden;
        shares.unseen += MAX(thread->unseen, 0);
    }
    for (guint i = 0; i < threads->len; i++)
        hand_out(tasks, threads->pdata[i], &shares);
    struct task leader = {.id = process->id, .process = process, .is_reported = true};
    report_row(tasks, &leader, MM_FRAME_KERNEL, shares.time, shares.kernel);
    report_row(tasks, &leader, MM_FRAME_NOT_SAMPLED, shares.time, shares.not_sampled);
}

void cpu_accounting_settle(struct tasks *tasks, struct task_group *process, uint64_t time,
                           bool is_final)
{
    struct accounting *accounting = &process->accounting;
    const int64_t due = 2 * find_period(tasks, accounting) * g_hash_table_size(process->threads) +
                        (process->is_polled ? find_tolerance(accounting) : 0);
    const int64_t unseen =
        accounting->ran - accounting->charged - (is_final ? 0 : MIN(due, (int64_t)LARGEST_RESERVE));
    /* Any of the samples that were lost meanwhile may have been this process's. */
    accounting->residue += CLAMP(unseen, 0, tasks->lost_time - accounting->lost_time);
    accounting->lost_time = tasks->lost_time;
    struct shares shares = {.time = time};
    if (unseen > 0) {
        shares.kernel = find_kernel_part(process, unseen);
        shares.not_sampled = unseen - shares.kernel;
        accounting->residue = MAX(accounting->residue - shares.not_sampled, 0);
    }
    if (is_final) {
        struct sample_debt *debt = find_debt(tasks, process);
        const int64_t paid = unseen < 0 ? unseen : MIN(shares.not_sampled, debt->owed);
        debt->owed -= paid;
        debt->ran += accounting->ran;
        shares.not_sampled -= MAX(paid, 0);
        accounting->charged += paid;
    }
    if (shares.kernel || shares.not_sampled)
        report_rows(tasks, process, shares);
}

void cpu_accounting_reconcile(struct tasks *tasks, struct task_group *command, uint64_t time,
                              const struct rusage *usage)
{
    const int64_t system_time = nanoseconds_of_timeval(usage->ru_stime);
    const int64_t rest = nanoseconds_of_timeval(usage->ru_utime) + system_time - tasks->charged;
    const int64_t most = MAX(system_time - tasks->charged_to_kernel, 0) + LONGEST_TICK +
                         (int64_t)tasks->process_count * USUAL_TEARDOWN;
    const int64_t kernel = MIN(rest, most);
    const char *root = tasks->process_count > 1 ? CHILDREN_FRAME : NULL;
    struct task leader = {.id = command->id, .process = command, .is_reported = true};
    reporting_add(tasks, &leader, reporting_make_row(root, MM_FRAME_KERNEL), time, kernel);
    reporting_add(tasks, &leader, reporting_make_row(root, MM_FRAME_NOT_SAMPLED), time,
                  rest - kernel);
}

void cpu_accounting_reconcile_events(struct tasks *tasks, struct task_group *command, uint64_t time)
{
    struct task leader = {.id = command->id, .process = command, .is_reported = true};
    reporting_add(
        tasks, &leader,
        reporting_make_row(tasks->has_forked ? CHILDREN_FRAME : NULL, MM_FRAME_NOT_SAMPLED), time,
        tasks->unsampled_events);
}
