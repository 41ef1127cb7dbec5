/* The sample source for kernels that refuse perf events. It preloads recorder/timers/ into the
 * command, takes each process's greeting, and looks for the processes that send none. */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "counters/clock.h"
#include "decoder/base/error.h"
#include "tools/record/base/installed_files.h"
#include "tools/record/base/listener.h"
#include "tools/record/base/message.h"
#include "tools/record/base/nanoseconds.h"
#include "tools/record/sampler/tasks/sample_source.h"
#include "tools/record/sampler/timers/timer_gaps.h"
#include "tools/record/sampler/timers/timer_process.h"

enum {
    SLOTS_PER_CPU = 128, /* half a second at 250 Hz */
    /* Any user can connect, so both the connections that wait and the work of a tick are bounded.
     */
    MOST_SILENT_CALLERS = 256,
    MOST_CALLS_PER_TICK = 4096,
    MOST_NEW_IDS = 32768,
    /* Polls take at most this fraction of a CPU, however many threads there are. */
    POLLING_SHARE = 100,
    /* User time that may go unseen: in all, and for the exit of each process. */
    UNSEEN_TIME_LIMIT = 50000000,
    EXIT_TIME = 1000000,
};

struct timers {
    struct timer_run run;
    int listener;
    GQueue callers; /* the connections that have yet to greet, oldest first */
    GHashTable *processes;
    GHashTable *ancestors; /* the ids of mmrec's */
    uint32_t root;         /* 0 once the command has ended */
    uint32_t newest_id;
    uint64_t next_poll;
    uint64_t poll_cost; /* of the latest, since one slow poll should not delay the next */
    /* User time of mmrec's children that needs no explanation. */
    uint64_t explained_time;
};

static uint64_t read_children_time(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (uint64_t)nanoseconds_of_timeval(usage.ru_utime);
}

static struct timer_process *find_process(struct timers *timers, uint32_t id)
{
    return g_hash_table_lookup(timers->processes, GUINT_TO_POINTER(id));
}

static struct timer_process *add_process(struct timers *timers, uint32_t id)
{
    struct timer_process *process = timer_process_create(&timers->run, id);
    g_hash_table_insert(timers->processes, GUINT_TO_POINTER(id), process);
    return process;
}

/* Greetings */

static struct timer_process *find_greeter(struct timers *timers, uint32_t id,
                                          const struct timer_greeting *greeting)
{
    struct timer_process *process = find_process(timers, id);
    if (!process)
        process = add_process(timers, id);
    const struct timer_process *parent = find_process(timers, greeting->parent);
    if (!process->time && greeting->process == id && parent && parent->image.is_announced)
        timer_process_fork(process, parent, greeting->time);
    return process;
}

/* Returns false if the caller has sent nothing yet. */
static bool receive_greeting(struct timers *timers, int caller)
{
    struct timer_greeting greeting;
    union {
        struct cmsghdr header;
        char room[CMSG_LEN(sizeof(int))];
    } control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&greeting, sizeof greeting},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))}; /* room for just one */
    ssize_t size = recvmsg(caller, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0)
        return errno != EAGAIN;
    int memory = -1;
    if (control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&memory, CMSG_DATA(&control.header), sizeof memory);
    struct ucred peer;
    bool is_valid =
        size == sizeof greeting && greeting.token == timers->run.settings[SETTING_TOKEN] &&
        getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0;
    struct timer_reader *reader = is_valid ? timer_reader_open(memory) : NULL;
    if (memory >= 0)
        close(memory);
    greeting.name[TASK_NAME_SIZE - 1] = '\0';
    if (is_valid)
        timer_process_greet(find_greeter(timers, (uint32_t)peer.pid, &greeting), &greeting, reader);
    return true;
}

static void serve_callers(struct timers *timers)
{
    for (unsigned count = timers->callers.length; count > 0; count--) {
        void *caller = g_queue_pop_head(&timers->callers);
        if (receive_greeting(timers, GPOINTER_TO_INT(caller)) || count > MOST_SILENT_CALLERS)
            close(GPOINTER_TO_INT(caller));
        else
            g_queue_push_tail(&timers->callers, caller);
    }
}

/* The earlier callers come first each time, so a process's greetings stay in order across exec. */
static void receive_greetings(struct timers *timers)
{
    serve_callers(timers);
    /* accept4() makes a socket even when there is no caller, which costs far more than poll(). */
    struct pollfd listener = {.fd = timers->listener, .events = POLLIN};
    for (int count = 0; count < MOST_CALLS_PER_TICK && poll(&listener, 1, 0) > 0; count++) {
        int caller = accept4(timers->listener, NULL, NULL, SOCK_CLOEXEC);
        if (caller < 0)
            break;
        g_queue_push_tail(&timers->callers, GINT_TO_POINTER(caller));
        serve_callers(timers);
    }
}

/* Polls */

/* An orphan goes to init or to a subreaper, and either is an ancestor of mmrec. */
static bool is_orphan_of_command(const struct timers *timers, uint32_t id, uint32_t parent)
{
    if (!g_hash_table_contains(timers->ancestors, GUINT_TO_POINTER(parent)))
        return false;
    size_t size;
    g_autofree char *environment = procfs_read(id, "environ", &size);
    const char *settings = getenv(MMREC_TIMERS_VARIABLE);
    return environment && settings && memmem(environment, size, settings, strlen(settings));
}

static void discover_among(struct timers *timers, uint32_t first, uint32_t last)
{
    for (uint32_t id = first; id <= last && id - first < MOST_NEW_IDS; id++) {
        struct process_status status;
        if (find_process(timers, id) || !procfs_read_status(id, &status) || status.is_thread ||
            status.is_exiting)
            continue;
        const struct timer_process *parent = find_process(timers, status.parent);
        if (!parent && !is_orphan_of_command(timers, id, status.parent))
            continue;
        struct timer_process *child = add_process(timers, id);
        if (status.is_forked && !parent) {
            timer_process_adopt(child, &status);
        } else if (status.is_forked && parent->image.is_announced) {
            timer_process_fork(child, parent, mmrec_monotonic_now());
            child->image.status = status;
        }
    }
}

/* Ids are given out in rising order until they wrap around, and few kernels have
 * /proc/PID/task/TID/children. */
static void discover_children(struct timers *timers)
{
    uint32_t newest = procfs_read_newest_id();
    if (newest < timers->newest_id) {
        discover_among(timers, timers->newest_id + 1, procfs_read_id_limit());
        timers->newest_id = 0;
    }
    discover_among(timers, timers->newest_id + 1, newest);
    timers->newest_id = newest;
}

/* A program that timers do not reach may start and end between two polls. Its time then shows only
 * in the command's total. */
static void audit_command(struct timers *timers, struct timer_process *root, GList *processes)
{
    struct process_status status;
    uint64_t total =
        procfs_read_status(root->id, &status) ? status.user_time + status.children_user_time : 0;
    total = MAX(total, read_children_time());
    uint64_t explained = timers->explained_time;
    for (GList *item = processes; item; item = item->next)
        explained += ((struct timer_process *)item->data)->user_time + EXIT_TIME;
    if (!root->time)
        timer_process_note_gap(root, timer_reason_not_reached);
    else if (!root->image.gap && total > explained + explained / 10 + UNSEEN_TIME_LIMIT)
        tasks_note_gap(timers->run.tasks, 0, timer_reason_unseen_children);
}

static void poll_processes(struct timers *timers)
{
    /* The search costs the same for each new id on the machine, however seldom it is made. */
    discover_children(timers);
    const int64_t start = nanoseconds_on_cpu();
    g_autoptr(GList) processes = g_hash_table_get_values(timers->processes);
    for (GList *item = processes; item; item = item->next)
        timer_process_poll(item->data);
    uint64_t cost = (uint64_t)(nanoseconds_on_cpu() - start);
    timers->next_poll = mmrec_monotonic_now() + MIN(cost, timers->poll_cost) * POLLING_SHARE;
    timers->poll_cost = cost;

    receive_greetings(timers);
    for (GList *item = processes; item; item = item->next)
        timer_process_settle(item->data);
    struct timer_process *root = find_process(timers, timers->root);
    if (root && root->is_gone) {
        audit_command(timers, root, processes);
        timers->root = 0;
    }
    for (GList *item = processes; item; item = item->next) {
        const struct timer_process *process = item->data;
        if (!process->is_gone)
            continue;
        if (process->time)
            tasks_exit_process(timers->run.tasks, process->id, process->time);
        timers->explained_time += process->user_time + EXIT_TIME;
        g_hash_table_remove(timers->processes, GUINT_TO_POINTER(process->id));
    }
}

static void read_timers(void *source, struct tasks *tasks, uint64_t now, bool is_tick)
{
    struct timers *timers = source;
    timers->run.tasks = tasks;
    tasks_set_period(tasks, timers->run.settings[SETTING_PERIOD]);
    receive_greetings(timers);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, timers->processes);
    for (void *process; g_hash_table_iter_next(&iterator, NULL, &process);)
        timer_process_drain(process);
    if (!is_tick || now >= timers->next_poll || (timers->root && kill((pid_t)timers->root, 0) != 0))
        poll_processes(timers);
}

/* The source's life */

/* A shell passes a signal on as 128 more. */
static void explain_end(void *source, int status)
{
    const struct timer_run *run = &((struct timers *)source)->run;
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
    if (number == SIGSYS && !run->has_named_filter)
        tasks_note_gap(run->tasks, 0, timer_reason_perhaps_killed);
}

/* Each thread deletes its timer at its next sample, and new processes find no one to greet. */
static void stop_timers(void *source)
{
    struct timers *timers = source;
    if (timers->listener >= 0)
        close(timers->listener);
    timers->listener = -1;
    while (timers->callers.length)
        close(GPOINTER_TO_INT(g_queue_pop_head(&timers->callers)));
    g_hash_table_remove_all(timers->processes);
}

static void destroy_timers(void *source)
{
    struct timers *timers = source;
    stop_timers(timers);
    g_hash_table_unref(timers->processes);
    g_hash_table_unref(timers->ancestors);
    g_free(timers);
}

/* The kernel looks at CPU-time timers only at its tick, which is a coarse clock's resolution. */
static uint64_t choose_period(unsigned rate)
{
    struct timespec resolution;
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    uint64_t tick = (uint64_t)resolution.tv_nsec;
    uint64_t period = SECOND / (rate ? rate : DEFAULT_SAMPLE_RATE);
    if (rate && period < tick)
        say("timers sample at %" PRIu64 " Hz at most on this kernel; for %u Hz, " PERF_REMEDY,
            SECOND / tick, rate);
    return MAX((period + tick / 2) / tick, 1) * tick;
}

static bool listen_for_greetings(struct timers *timers, GError **error)
{
    uint64_t *settings = timers->run.settings;
    if (getrandom(&settings[SETTING_SOCKET], sizeof *settings, 0) < 0 ||
        getrandom(&settings[SETTING_TOKEN], sizeof *settings, 0) < 0)
        return FAIL_WITH_ERRNO(error, "name", "the timers' socket");
    char name[TIMER_SOCKET_NAME_SIZE];
    timer_socket_name(name, settings[SETTING_SOCKET]);
    timers->listener = listener_open(name, SOCK_SEQPACKET | SOCK_NONBLOCK);
    if (timers->listener < 0)
        return FAIL_WITH_ERRNO(error, "open", "the timers' socket");
    return true;
}

static GHashTable *list_ancestors(void)
{
    GHashTable *ids = g_hash_table_new(NULL, NULL);
    struct process_status status = {.parent = (uint32_t)getppid()};
    while (g_hash_table_add(ids, GUINT_TO_POINTER(status.parent)) &&
           procfs_read_status(status.parent, &status))
        continue;
    g_hash_table_add(ids, GUINT_TO_POINTER(1));
    return ids;
}

static void *create_timers(const struct record_request *request, GError **error)
{
    struct timers *timers = g_new0(struct timers, 1);
    timers->listener = -1;
    timers->processes =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)timer_process_destroy);
    timers->ancestors = list_ancestors();
    timers->run.start_time = UINT64_MAX;
    if (!listen_for_greetings(timers, error) || !installed_files_preload("timers", error)) {
        destroy_timers(timers);
        return NULL;
    }
    g_autofree char *status = procfs_read((uint32_t)getpid(), "status", NULL);
    uint64_t *settings = timers->run.settings;
    settings[SETTING_USER] = geteuid();
    settings[SETTING_PERIOD] = choose_period(request->rate);
    settings[SETTING_SLOTS] = MIN(SLOTS_PER_CPU * g_get_num_processors(), MOST_LARGE_SLOTS);
    settings[SETTING_FILTERS] = timer_count_filters(status ? status : "");
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < SETTING_COUNT; i++)
        g_string_append_printf(text, "%" PRIx64 ",", settings[i]);
    setenv(MMREC_TIMERS_VARIABLE, text->str, true);
    return timers;
}

static bool attach_timers(void *source, pid_t process, bool is_running, GError **error)
{
    struct timers *timers = source;
    if (is_running)
        return FAIL(error, EPERM,
                    "cannot sample process %d: the kernel refuses perf events, and timers cannot "
                    "enter a running process; start it under mmrec, or " PERF_REMEDY,
                    process);
    timers->root = timers->newest_id = (uint32_t)process;
    timers->explained_time = read_children_time();
    add_process(timers, timers->root);
    return true;
}

static void start_timers(void *source)
{
    ((struct timers *)source)->run.start_time = mmrec_monotonic_now();
}

/* A buffer holds many ticks' samples, so no process needs to wake mmrec. */
static int give_no_descriptor(void *source)
{
    (void)source;
    return -1;
}

const struct sample_source timer_source = {
    .name = "timers",
    .create = create_timers,
    .attach = attach_timers,
    .start = start_timers,
    .descriptor = give_no_descriptor,
    .read = read_timers,
    .explain_end = explain_end,
    .stop = stop_timers,
    .destroy = destroy_timers,
};
