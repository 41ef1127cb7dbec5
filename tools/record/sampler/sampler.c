/* The sampler's engine. One thread reads the source and unwinds, while the program's stacks are
 * still there to be read. Another names the addresses and writes the profiles:
 *
 *     source -> tasks -> journal -> writer -> a builder for each process
 *
 * The default rate is DEFAULT_SAMPLE_RATE, in tools/record/base/request.h. */
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "counters/clock.h"
#include "tools/record/base/message.h"
#include "tools/record/base/nanoseconds.h"
#include "tools/record/base/priority.h"
#include "tools/record/base/stack_feed.h"
#include "tools/record/sampler/tasks/sample_source.h"
#include "tools/record/sampler/under_scopes.h"

enum {
    /* In nanoseconds. A tick shares no factor with the usual periods of programs' timers. */
    TICK = 4700 * 1000,
    BUSY_TICK = 5 * TICK / 2,
    IDLE_TICK = 4 * TICK,
    FIRST_FLUSH = 20 * MMREC_MILLISECOND,
    LONGEST_FLUSHING_PERIOD = 160 * MMREC_MILLISECOND,
};

struct sampler_state {
    const struct session *session;
    const struct sample_source *kind;
    void *source;
    struct journal *journal;
    struct tasks *tasks;
    struct sample_writer *writer;
    GThread *thread;
    int bell;            /* an eventfd, which ends the thread */
    uint64_t start_time; /* with --delay, until it has come */
    GArray *profiles;    /* of struct sampled_profile, once they are written */
    GError *failure;
    struct sample_saving *_Atomic saving; /* that the driver is waiting for, until the next tick */
};

static void *check(const struct record_request *request, GError **error)
{
    (void)request;
    const int bell = eventfd(0, EFD_CLOEXEC);
    if (bell < 0) {
        error_set_from_errno(error, "start", "the sampler");
        return NULL;
    }
    return g_memdup2(&(struct sampler_state){.bell = bell}, sizeof(struct sampler_state));
}

static bool prepare(void *state, struct session *session, GError **error)
{
    struct sampler_state *sampler = state;
    g_autoptr(GError) refusal = NULL;
    sampler->session = session;
    sampler->kind = &perf_event_source;
    sampler->source = sampler->kind->create(session->request, &refusal);
    if (!sampler->source && session->request->probes.counter) { /* timers measure only time */
        g_propagate_error(error, g_steal_pointer(&refusal));
    } else if (!sampler->source) {
        sampler->kind = &timer_source;
        sampler->source = sampler->kind->create(session->request, error);
    }
    return sampler->source;
}

static void start(struct sampler_state *sampler, uint64_t now)
{
    sampler->start_time = 0;
    tasks_start(sampler->tasks, now);
    sampler->kind->start(sampler->source);
}

/* False once the bell has rung. */
static bool wait_until(const struct sampler_state *sampler, uint64_t time)
{
    struct pollfd sources[] = {
        {.fd = sampler->bell, .events = POLLIN},
        {.fd = sampler->kind->descriptor(sampler->source), .events = POLLIN}};
    const uint64_t now = mmrec_monotonic_now();
    ppoll(sources, G_N_ELEMENTS(sources), &(struct timespec){0, (long)(MAX(time, now) - now)},
          NULL);
    return !sources[0].revents;
}

/* Each wake-up costs tens of microseconds, so ticks slow down while threads only compute or only
 * sleep. */
static uint64_t choose_tick(uint64_t tick, struct task_totals before, struct task_totals after)
{
    if (after.starts_and_ends != before.starts_and_ends || after.blockings != before.blockings ||
        after.cut_samples != before.cut_samples)
        return TICK;
    return MIN(tick + TICK / 8, after.cpu_time != before.cpu_time ? BUSY_TICK : IDLE_TICK);
}

static void *sample(void *state)
{
    struct sampler_state *sampler = state;
    priority_raise();
    struct task_totals totals = {0};
    uint64_t tick = TICK, next_tick = mmrec_monotonic_now() + TICK;
    uint64_t flushing_period = FIRST_FLUSH, next_flush = next_tick + FIRST_FLUSH;
    while (wait_until(sampler, next_tick)) {
        const uint64_t now = mmrec_monotonic_now();
        const bool is_tick = now >= next_tick;
        sampler->kind->read(sampler->source, sampler->tasks, now, is_tick);
        if (!is_tick)
            continue;
        if (sampler->start_time && now >= sampler->start_time)
            start(sampler, now);
        struct sample_saving *saving = atomic_exchange(&sampler->saving, NULL);
        tasks_tick(sampler->tasks, now, saving);
        if (saving) {
            JOURNAL_ADD(sampler->journal, ENTRY_SAVE, .time = now, .saving = saving);
            journal_flush(sampler->journal);
        }
        stack_feed_flush(sampler->session->feed);
        tick = choose_tick(tick, totals, tasks_totals(sampler->tasks));
        totals = tasks_totals(sampler->tasks);
        next_tick = now + tick;
        if (now >= next_flush) {
            journal_flush(sampler->journal);
            flushing_period = MIN(2 * flushing_period, LONGEST_FLUSHING_PERIOD);
            next_flush = now + flushing_period;
        }
    }
    return NULL;
}

static bool attach(void *state, struct session *session, GError **error)
{
    struct sampler_state *sampler = state;
    const struct record_request *request = session->request;
    if (!sampler->kind->attach(sampler->source, session->process, request->process, error))
        return false;
    sampler->journal = journal_create();
    sampler->writer = sample_writer_start(sampler->journal, session, sampler->kind->name, error);
    if (!sampler->writer)
        return false;
    uint64_t now = mmrec_monotonic_now();
    sampler->tasks = tasks_create(sampler->journal, session->feed, (uint32_t)session->process,
                                  request->process ? NULL : request->command, now);
    if (request->probes.counter)
        tasks_count_events(sampler->tasks);
    sampler->kind->read(sampler->source, sampler->tasks, now, false);
    now = mmrec_monotonic_now();
    if (request->delay)
        sampler->start_time = now + request->delay;
    else
        start(sampler, now);
    return (sampler->thread = g_thread_try_new("sampler", sample, sampler, error));
}

static bool save(struct sampler_state *sampler, const char *folder, bool is_period, GError **error)
{
    struct sample_saving saving = {.folder = folder, .is_period = is_period};
    sem_init(&saving.done, 0, 0);
    sampler->saving = &saving;
    while (sem_wait(&saving.done) != 0)
        continue;
    sem_destroy(&saving.done);
    const bool is_saved = !saving.failure;
    if (!is_saved)
        g_propagate_error(error, saving.failure);
    return is_saved;
}

static bool snapshot(void *state, const struct session *session, const char *folder, GError **error)
{
    (void)session;
    return save(state, folder, false, error);
}

static bool close_period(void *state, const struct session *session, const char *folder,
                         GError **error)
{
    (void)session;
    return save(state, folder, true, error);
}

static void close_profiles(struct sampler_state *sampler)
{
    if (!sampler->writer)
        return;
    journal_close(sampler->journal);
    sampler->profiles = sample_writer_finish(g_steal_pointer(&sampler->writer), &sampler->failure);
}

static void end_thread(struct sampler_state *sampler)
{
    if (!sampler->thread)
        return;
    eventfd_write(sampler->bell, 1);
    g_thread_join(g_steal_pointer(&sampler->thread));
}

static void stop(void *state, const struct session *session)
{
    struct sampler_state *sampler = state;
    end_thread(sampler);
    const uint64_t now = mmrec_monotonic_now();
    sampler->kind->read(sampler->source, sampler->tasks, now, true);
    if (session->has_ended && sampler->kind->explain_end)
        sampler->kind->explain_end(sampler->source, session->status);
    if (session->request->probes.counter)
        tasks_set_event_total(sampler->tasks, sampler->kind->count_events(sampler->source));
    const bool is_whole_run = session->has_ended && !session->request->delay;
    tasks_finish(sampler->tasks, now, session->has_ended ? &session->status : NULL,
                 is_whole_run ? &session->usage : NULL);
    journal_close(sampler->journal); /* the writer finishes while the source stops */
    sampler->kind->stop(sampler->source);
    close_profiles(sampler);
    if (!session->has_ended && !session->request->process && sampler->profiles->len)
        say("the samples are ready to read; the command runs on");
}

static bool finish(void *state, struct session *session, GError **error)
{
    struct sampler_state *sampler = state;
    if (sampler->failure) {
        g_propagate_error(error, g_steal_pointer(&sampler->failure));
        return false;
    }
    if (sampler->start_time)
        return FAIL(error, ENODATA, "nothing was sampled: the run ended before --delay was over");
    /* The scopes of most samples are gone from a flight recorder or a period. */
    const bool has_all_scopes = !session->request->keep_last && !session->request->period;
    return (!has_all_scopes || under_scopes_rewrite(sampler->profiles, session, error)) &&
           (!tasks_are_out_of_reach(sampler->tasks) ||
            FAIL(error, ENODATA, "no samples were taken"));
}

static void destroy(void *state)
{
    struct sampler_state *sampler = state;
    end_thread(sampler);
    close_profiles(sampler);
    tasks_destroy(sampler->tasks);
    journal_destroy(sampler->journal);
    if (sampler->source)
        sampler->kind->destroy(sampler->source);
    g_clear_pointer(&sampler->profiles, g_array_unref);
    g_clear_error(&sampler->failure);
    close(sampler->bell);
    g_free(sampler);
}

const struct engine sampler_engine = {
    .subject = "samples",
    .check = check,
    .prepare = prepare,
    .attach = attach,
    .snapshot = snapshot,
    .close_period = close_period,
    .stop = stop,
    .finish = finish,
    .destroy = destroy,
};
