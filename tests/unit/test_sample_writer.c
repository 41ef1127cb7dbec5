/* Samples with given times, for runs of weeks. */
#include <glib/gstdio.h>

#include "counters/clock.h"
#include "tests/unit/unit.h"
#include "tools/record/base/folder.h"
#include "tools/record/sampler/sample_writer.h"

#define HOUR (UINT64_C(3600) * 1000 * 1000 * 1000)

enum {
    PROCESS = 7,
    SAMPLES_PER_HOUR = 20
};

struct recording {
    char *folder;
    struct record_request request;
    struct mmrec_budget budget;
    struct session session;
    struct journal *journal;
    struct sample_writer *writer;
    uint64_t start;
};

static int create_recording(void **state)
{
    struct recording *recording = *state = g_new0(struct recording, 1);
    recording->folder = g_dir_make_tmp("mmprof-XXXXXX", NULL);
    recording->budget.size = recording->request.budget = 1 << 30;
    recording->request.most_periods = DEFAULT_MOST_PERIODS;
    recording->session =
        (struct session){&recording->request, recording->folder, .budget = &recording->budget};
    recording->journal = journal_create();
    recording->start = mmrec_monotonic_now();
    return 0;
}

static void remove_tree(const char *path)
{
    g_autoptr(GPtrArray) paths = folder_list(path, NULL);
    for (guint i = 0; paths && i < paths->len; i++)
        remove_tree(paths->pdata[i]);
    g_remove(path);
}

static int destroy_recording(void **state)
{
    struct recording *recording = *state;
    journal_destroy(recording->journal);
    remove_tree(recording->folder);
    g_free(recording->folder);
    g_free(recording);
    return 0;
}

static void start(struct recording *recording)
{
    recording->writer =
        sample_writer_start(recording->journal, &recording->session, "perf_event", NULL);
    JOURNAL_ADD(recording->journal, ENTRY_OPEN, PROCESS, .time = recording->start,
                .name = g_strdup("server"), .text = g_strdup("server"));
}

/* Spends all the time between two hours in a frame. */
static void work(const struct recording *recording, const char *frame, uint64_t from, uint64_t to)
{
    const uint64_t step = HOUR / SAMPLES_PER_HOUR;
    for (uint64_t time = from * HOUR; time < to * HOUR; time += step)
        JOURNAL_ADD(recording->journal, ENTRY_COST, PROCESS, PROCESS, recording->start + time, step,
                    .cost = {PROCESS, 1, .root = frame});
}

static void save(const struct recording *recording, const char *name, uint64_t hour)
{
    g_autofree char *folder = g_build_filename(recording->folder, name, NULL);
    assert_int_equal(g_mkdir(folder, 0700), 0);
    struct sample_saving saving = {.folder = folder, .is_period = recording->request.period};
    sem_init(&saving.done, 0, 0);
    JOURNAL_ADD(recording->journal, ENTRY_SAVE, .time = recording->start + hour * HOUR,
                .saving = &saving);
    journal_flush(recording->journal);
    assert_int_equal(sem_wait(&saving.done), 0);
    sem_destroy(&saving.done);
    assert_null(saving.failure);
}

static void finish(struct recording *recording)
{
    g_autoptr(GError) error = NULL;
    journal_close(recording->journal);
    g_array_unref(sample_writer_finish(recording->writer, &error));
    assert_null(error);
}

struct findings {
    uint64_t start;
    const char *frame;
    uint64_t cost, samples;
    uint64_t last_time; /* of a sample that has one, from the recording's start */
};

static bool find_samples(void *context, struct profile *profile, GError **error)
{
    (void)error;
    struct findings *findings = context;
    profile_rewind(profile, FORWARD);
    for (struct batch batch; profile_read(profile, &batch);) {
        for (const struct event *event = batch.events; event < batch.events + batch.count;
             event++) {
            if (strcmp(names_text(&profile->catalog->labels, event->label), findings->frame) != 0)
                continue;
            findings->cost += event->weight;
            findings->samples += event->count;
            if (!event->is_untimed)
                findings->last_time = MAX(findings->last_time, profile->process.monotonic_start +
                                                                   event->start - findings->start);
        }
    }
    assert_int_equal(profile->lost, 0);
    assert_false(profile->is_incomplete);
    return true;
}

/* `end` is the hour before which the frame's last held sample came, or 0 if none is held. */
static void expect(const struct recording *recording, const char *name, const char *frame,
                   uint64_t hours, uint64_t end)
{
    g_autofree char *path = g_build_filename(recording->folder, name, NULL);
    struct findings findings = {.start = recording->start, frame};
    assert_true(folder_visit_profile(path, find_samples, &findings, NULL));
    assert_int_equal(findings.cost, hours * HOUR);
    assert_int_equal(findings.samples, hours * SAMPLES_PER_HOUR);
    assert_int_equal(findings.last_time, end ? end * HOUR - HOUR / SAMPLES_PER_HOUR : 0);
}

static void totals_and_times_go_on_past_78_hours(void **state)
{
    struct recording *recording = *state;
    start(recording);
    work(recording, "early", 0, 10);
    work(recording, "late", 10, 2000);
    finish(recording);
    expect(recording, ".", "early", 10, 10);
    expect(recording, ".", "late", 1990, 2000);
}

static void snapshots_do_also_after_weeks_without_a_sample(void **state)
{
    struct recording *recording = *state;
    recording->request.keep_last = 64 << 10;
    start(recording);
    work(recording, "early", 0, 300);
    work(recording, "middle", 300, 600);
    save(recording, "snapshot-1", 600);
    work(recording, "late", 1000, 1002);
    save(recording, "snapshot-2", 1002);
    finish(recording);
    expect(recording, "snapshot-1", "early", 0, 0);
    expect(recording, "snapshot-2", "late", 2, 1002);
    expect(recording, ".", "early", 300, 0);
    expect(recording, ".", "late", 2, 1002);
}

static void periods_do_also_if_each_is_longer(void **state)
{
    struct recording *recording = *state;
    recording->request.period = 200 * HOUR;
    start(recording);
    work(recording, "early", 0, 200);
    save(recording, "period-1", 200);
    work(recording, "late", 300, 400);
    save(recording, "period-2", 400);
    finish(recording);
    expect(recording, "period-1", "early", 200, 200);
    expect(recording, "period-2", "early", 0, 0);
    expect(recording, "period-2", "late", 100, 400);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, create_recording, destroy_recording)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(totals_and_times_go_on_past_78_hours),
        TEST(snapshots_do_also_after_weeks_without_a_sample),
        TEST(periods_do_also_if_each_is_longer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
