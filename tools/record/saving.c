/* A folder is filled under a hidden name, so that a script that watches for it finds it whole. */
#include "tools/record/saving.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "counters/clock.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"
#include "tools/record/base/snapshot_requests.h"
#include "tools/record/ended/ended_profiles.h"

#define LAST_REQUESTS_PATIENCE (2000 * MMREC_MILLISECOND)

void saving_start(struct saving *saving)
{
    const uint64_t period = saving->session->request->period;
    saving->period_end = period ? mmrec_monotonic_now() + period : 0;
}

uint64_t saving_due(const struct saving *saving)
{
    struct snapshot_requests *requests = saving->session->snapshot_requests;
    const uint64_t due = requests ? snapshot_requests_due(requests) : UINT64_MAX;
    return saving->period_end ? MIN(due, saving->period_end) : due;
}

static char *name_folder(const struct saving *saving, const char *prefix, unsigned number)
{
    return g_strdup_printf("%s/%s%u", saving->session->folder, prefix, number);
}

/* Every engine gets its turn, and the first failure is kept. */
static bool fill(const struct saving *saving, bool is_period, const char *folder, GError **error)
{
    bool is_filled = service_save(saving->service, folder, is_period, error);
    FOR_EACH_ENGINE (chosen, saving->choice) {
        engine_saver *save = is_period ? chosen->engine->close_period : chosen->engine->snapshot;
        if (save)
            is_filled &= save(chosen->state, saving->session, folder, is_filled ? error : NULL);
    }
    if (is_period)
        is_filled &= ended_profiles_move(saving->session->ended, folder, is_filled ? error : NULL);
    return is_filled;
}

static bool save(const struct saving *saving, bool is_period, const char *folder, GError **error)
{
    g_autofree char *draft = g_build_filename(saving->session->folder, MM_DRAFT_FOLDER, NULL);
    if (mkdir(draft, 0777) != 0)
        return FAIL_WITH_ERRNO(error, "create", draft);
    const bool is_filled = fill(saving, is_period, draft, error);
    if ((is_period || !is_filled) && rmdir(draft) == 0) /* only if it is empty */
        return false;
    if (rename(draft, folder) == 0)
        return is_filled;
    error_set_from_errno(is_filled ? error : NULL, "create", folder);
    g_autoptr(GPtrArray) paths = folder_list(draft, NULL);
    for (guint i = 0; paths && i < paths->len; i++)
        unlink(paths->pdata[i]);
    rmdir(draft);
    return false;
}

void saving_take_snapshot(struct saving *saving)
{
    struct snapshot_requests *requests = saving->session->snapshot_requests;
    g_autofree char *folder =
        name_folder(saving, MM_SNAPSHOT_PREFIX, snapshot_requests_begin(requests));
    g_autoptr(GError) error = NULL;
    if (save(saving, false, folder, &error))
        saving->snapshots++;
    else if (error)
        say("%s is not whole: %s", folder, error->message);
    snapshot_requests_end(requests, error ? EIO : 0);
}

struct kept_period {
    GPtrArray *paths; /* its files, and then its folder */
    uint64_t size;
};

static void forget_period(void *period)
{
    g_ptr_array_unref(((struct kept_period *)period)->paths);
    g_free(period);
}

/* Only what mmrec wrote is removed, so a folder that the user has added to stays. */
static void remove_oldest_period(struct saving *saving)
{
    struct kept_period *oldest = g_queue_pop_head(&saving->kept_periods);
    for (guint i = 0; i < oldest->paths->len; i++)
        (void)remove(oldest->paths->pdata[i]);
    saving->size_of_periods -= oldest->size;
    forget_period(oldest);
}

/* Each process has a ring of a period's share, so many busy ones fill the budget early. */
static void keep_period(struct saving *saving, const char *folder)
{
    const struct record_request *request = saving->session->request;
    struct kept_period period = {folder_list(folder, NULL), 0};
    if (!period.paths)
        return;
    saving->periods++;
    for (guint i = 0; i < period.paths->len; i++)
        period.size += folder_measure_file(period.paths->pdata[i]);
    g_ptr_array_add(period.paths, g_strdup(folder));
    g_queue_push_tail(&saving->kept_periods, g_memdup2(&period, sizeof period));
    saving->size_of_periods += period.size;
    const uint64_t next_size = saving->period_end ? period.size : 0;
    while (
        saving->kept_periods.length > request->most_periods ||
        (saving->kept_periods.length > 1 && saving->size_of_periods + next_size > request->budget))
        remove_oldest_period(saving);
}

static void close_period(struct saving *saving)
{
    g_autofree char *folder = name_folder(saving, MM_PERIOD_PREFIX, saving->periods + 1);
    g_autoptr(GError) error = NULL;
    if (!save(saving, true, folder, &error) && error)
        say("%s is not whole: %s", folder, error->message);
    keep_period(saving, folder);
    /* Periods that have passed meanwhile, or while mmrec was stopped, join the next. */
    const uint64_t period = saving->session->request->period;
    saving->period_end += ((mmrec_monotonic_now() - saving->period_end) / period + 1) * period;
}

static void take_snapshot_due_by(struct saving *saving, uint64_t time)
{
    struct snapshot_requests *requests = saving->session->snapshot_requests;
    if (requests && snapshot_requests_due(requests) <= time)
        saving_take_snapshot(saving);
}

void saving_serve(struct saving *saving)
{
    take_snapshot_due_by(saving, mmrec_monotonic_now());
    if (saving->period_end && saving->period_end <= mmrec_monotonic_now())
        close_period(saving);
}

/* A process that died just after a trigger has a request that its flusher has yet to pass on. */
void saving_stop(struct saving *saving)
{
    const uint64_t deadline = mmrec_monotonic_now() + LAST_REQUESTS_PATIENCE;
    while (service_awaits_snapshot(saving->service) && mmrec_monotonic_now() < deadline) {
        take_snapshot_due_by(saving, UINT64_MAX - 1);
        g_usleep(G_TIME_SPAN_MILLISECOND);
    }
    take_snapshot_due_by(saving, UINT64_MAX - 1);
    saving->period_end = 0;
}

void saving_close_last_period(struct saving *saving)
{
    g_autoptr(GPtrArray) paths = folder_list(saving->session->folder, NULL);
    g_autofree char *folder = name_folder(saving, MM_PERIOD_PREFIX, saving->periods + 1);
    bool has_folder = false;
    for (guint i = 0; paths && i < paths->len; i++) {
        const char *path = paths->pdata[i];
        g_autofree char *side = g_strconcat(path, MM_SIDE_SUFFIX, NULL);
        g_autofree char *target = g_strconcat(folder, strrchr(path, '/'), NULL);
        /* A process that is still recording finds its files by their paths. */
        if (!g_str_has_suffix(path, MM_EXTENSION) || access(side, F_OK) == 0)
            continue;
        has_folder = has_folder || mkdir(folder, 0777) == 0;
        if (!has_folder || rename(path, target) != 0)
            say("cannot move %s to %s: %s", path, folder, strerror(errno));
    }
    if (has_folder)
        keep_period(saving, folder);
}

void saving_finish(struct saving *saving)
{
    g_queue_clear_full(&saving->kept_periods, forget_period);
}
