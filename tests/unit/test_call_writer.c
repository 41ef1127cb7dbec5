/* Probed calls with given times, for what a test cannot wait for or arrange: runs of weeks, and
 * estimated calls among sums. */
#include <glib/gstdio.h>

#include "analyzers/mmprof.h"
#include "recorder/store/budget.h"
#include "tests/unit/unit.h"
#include "tools/record/probes/call_writer.h"

#define SECOND UINT64_C(1000000000)
#define HOUR (3600 * SECOND)

enum {
    THREAD = 7,
    RING = 64 << 10
};

struct recording {
    char *folder, *excerpt;
    struct mmrec_budget budget;
    struct spill_file spill;
    struct builder *builder;
    struct call_writer *writer;
    struct mmprof_inputs *inputs;
    struct mmprof_summary *summary;
};

static int create_recording(void **state)
{
    struct recording *recording = *state = g_new0(struct recording, 1);
    recording->folder = g_dir_make_tmp("mmprof-XXXXXX", NULL);
    recording->excerpt = g_dir_make_tmp("mmprof-XXXXXX", NULL);
    recording->budget.size = 1 << 30;
    spill_file_init(&recording->spill, recording->folder);
    return 0;
}

static void remove_folder(char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        g_unlink(file);
    }
    g_rmdir(path);
    g_free(path);
}

static int destroy_recording(void **state)
{
    struct recording *recording = *state;
    mmprof_summary_destroy(recording->summary);
    mmprof_inputs_destroy(recording->inputs);
    spill_file_finish(&recording->spill, NULL);
    remove_folder(recording->folder);
    remove_folder(recording->excerpt);
    g_free(recording);
    return 0;
}

static void start(struct recording *recording, struct call_writer_options options)
{
    const struct builder_process process = {
        .program = "probed", .id = THREAD, .budget = &recording->budget};
    assert_int_equal(builder_create(&recording->builder, recording->folder, &process), 0);
    options.spill = &recording->spill;
    int failure;
    recording->writer = call_writer_create(recording->builder, &options, &failure);
    assert_int_equal(failure, 0);
}

static void add(const struct recording *recording, enum paired_type type, const char *label,
                uint64_t start, uint64_t end)
{
    call_writer_take(recording->writer, &(struct paired_event){type, MM_KIND_FUNCTION, label,
                                                               THREAD, start, end, .name = label});
}

static void add_call(const struct recording *recording, const char *label, uint64_t start,
                     uint64_t end)
{
    add(recording, PAIRED_BEGIN, label, start, start);
    add(recording, PAIRED_INTERVAL, label, start, end);
}

static void summarize(struct recording *recording, const char *folder)
{
    mmprof_summary_destroy(recording->summary);
    mmprof_inputs_destroy(recording->inputs);
    recording->inputs = mmprof_inputs_create();
    assert_int_equal(mmprof_inputs_add(recording->inputs, folder), 0);
    assert_int_equal(mmprof_summary_create(recording->inputs, NULL, &recording->summary), 0);
    assert_null(mmprof_inputs_warning(recording->inputs, 0));
}

static void stop(struct recording *recording)
{
    add(recording, PAIRED_THREAD_END, NULL, 0, 0);
    call_writer_destroy(recording->writer);
    assert_int_equal(builder_close(recording->builder), 0);
    summarize(recording, recording->folder);
}

static void assert_item(const struct recording *recording, const char *label, uint64_t count,
                        uint64_t self, uint64_t total)
{
    const struct mmprof_item *item;
    for (size_t i = 0; (item = mmprof_summary_item(recording->summary, i)); i++) {
        if (strcmp(item->label, label) == 0) {
            assert_int_equal(item->count, count);
            assert_int_equal(item->self, self);
            assert_int_equal(item->total, total);
            return;
        }
    }
    fail_msg("there is no row %s", label);
}

static void serve_for_weeks(const struct recording *recording)
{
    add(recording, PAIRED_BEGIN, "serve", 1, 1);
    for (uint64_t hour = 1; hour < 500; hour++)
        add_call(recording, "request", hour * HOUR, hour * HOUR + SECOND);
    add_call(recording, "last", 500 * HOUR, 500 * HOUR + SECOND);
}

static void check_weeks(struct recording *recording)
{
    add(recording, PAIRED_INTERVAL, "serve", 1, 501 * HOUR + 1);
    stop(recording);
    assert_item(recording, "request", 499, 499 * SECOND, 499 * SECOND);
    assert_item(recording, "serve", 1, 501 * HOUR - 500 * SECOND, 501 * HOUR);
}

static void totals_go_on_past_78_hours(void **state)
{
    start(*state, (struct call_writer_options){0});
    serve_for_weeks(*state);
    check_weeks(*state);
}

static void snapshots_go_on_past_78_hours(void **state)
{
    struct recording *recording = *state;
    start(recording, (struct call_writer_options){.ring_size = RING});
    serve_for_weeks(recording);
    assert_int_equal(call_writer_save(recording->writer, recording->excerpt, false, 501 * HOUR), 0);
    summarize(recording, recording->excerpt);
    assert_item(recording, "last", 1, SECOND, SECOND);
    check_weeks(recording);
}

static void periods_go_on_past_78_hours(void **state)
{
    struct recording *recording = *state;
    start(recording, (struct call_writer_options){.ring_size = RING, .is_periodic = true});
    serve_for_weeks(recording);
    add(recording, PAIRED_PROGRESS, NULL, 501 * HOUR, 501 * HOUR);
    assert_int_equal(call_writer_save(recording->writer, recording->excerpt, true, 501 * HOUR), 0);
    summarize(recording, recording->excerpt);
    assert_item(recording, "serve", 0, 501 * HOUR - 500 * SECOND - 1, 501 * HOUR - 1);
    add(recording, PAIRED_INTERVAL, "serve", 1, 502 * HOUR);
    stop(recording);
    assert_item(recording, "serve", 1, HOUR, HOUR);
}

/* An interval with a ~ had no begin:
 *
 *     [ main~  [ outer  [ a ] [ inner~ [ a ] ] ]  [ a ] [ a ] ...  ]
 */
static void check_estimates(struct recording *recording, uint64_t spent_midway)
{
    const uint64_t count = 100000, end = 1000 + 10 * count;
    add(recording, PAIRED_BEGIN, "outer", 100, 100);
    add_call(recording, "a", 110, 120);
    recording->budget.spent += spent_midway;
    add_call(recording, "a", 140, 150);
    add(recording, PAIRED_ESTIMATE, "inner", 140, 170);
    add(recording, PAIRED_INTERVAL, "outer", 100, 200);
    for (uint64_t time = 1000; time < end; time += 10)
        add_call(recording, "a", time, time + 4);
    add(recording, PAIRED_ESTIMATE, "main", 50, end);
    stop(recording);
    assert_item(recording, "a", count + 2, 4 * count + 20, 4 * count + 20);
    assert_item(recording, "inner", 1, 20, 30);
    assert_item(recording, "outer", 1, 60, 100);
    const uint64_t start = spent_midway ? 140 : 50, outer = spent_midway ? 60 : 100;
    assert_item(recording, "main", 1, end - start - outer - 4 * count, end - start);
}

static void estimates_have_their_self_time_in_a_flight_recorder(void **state)
{
    start(*state, (struct call_writer_options){.ring_size = RING, .are_learned = true});
    check_estimates(*state, 0);
}

static void estimates_start_no_earlier_than_the_sums(void **state)
{
    start(*state, (struct call_writer_options){.are_learned = true});
    check_estimates(*state, 1023 << 20);
}

static void a_recursive_estimate_counts_no_time_twice(void **state)
{
    start(*state, (struct call_writer_options){
                      .ring_size = RING, .is_periodic = true, .are_learned = true});
    add(*state, PAIRED_BEGIN, "outer", 5, 5);
    add_call(*state, "a", 20, 30);
    add(*state, PAIRED_ESTIMATE, "a", 10, 50);
    add(*state, PAIRED_INTERVAL, "outer", 5, 60);
    stop(*state);
    assert_item(*state, "a", 2, 40, 40);
    assert_item(*state, "outer", 1, 15, 55);
}

#define RECORDING_TEST(test) \
    cmocka_unit_test_setup_teardown(test, create_recording, destroy_recording)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RECORDING_TEST(totals_go_on_past_78_hours),
        RECORDING_TEST(snapshots_go_on_past_78_hours),
        RECORDING_TEST(periods_go_on_past_78_hours),
        RECORDING_TEST(estimates_have_their_self_time_in_a_flight_recorder),
        RECORDING_TEST(estimates_start_no_earlier_than_the_sums),
        RECORDING_TEST(a_recursive_estimate_counts_no_time_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
