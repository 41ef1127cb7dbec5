/* libmmprof's public functions, on a profile that libmmrec wrote. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include <mmprof.h>

#include "recorder/mmrec.h"

enum {
    THREAD = 5
};

struct fixture {
    char *folder;
    char *path;
    struct mmprof_inputs *inputs;
};

static struct mmrec_event event_of(struct mmrec_profiler *profiler, const char *kind,
                                   const char *id)
{
    return (struct mmrec_event){mmrec_string_create(profiler, kind),
                                mmrec_string_create(profiler, id), THREAD};
}

static int record(const char *path)
{
    struct mmrec_profiler *profiler;
    if (mmrec_profiler_open(&profiler, path, NULL) != 0)
        return -1;
    struct mmrec_event inner = event_of(profiler, "Scope", "inner\036first\036second");
    struct mmrec_event outer = event_of(profiler, "Scope", "outer");
    struct mmrec_event level = event_of(profiler, "Value", "level");
    mmrec_record_integer(profiler, &level, -7, 5);
    mmrec_record_interval(profiler, &inner, 10, 40);
    mmrec_record_unfinished(profiler, &outer, 0, 100);
    mmrec_profiler_add_lost(profiler, 3);
    return mmrec_profiler_close(profiler);
}

static int set_up(void **state)
{
    struct fixture *fixture = g_new0(struct fixture, 1);
    *state = fixture;
    fixture->folder = g_dir_make_tmp("mmprof-test-XXXXXX", NULL);
    fixture->path = g_build_filename(fixture->folder, "test.mm_profdata", NULL);
    fixture->inputs = mmprof_inputs_create();
    return record(fixture->path) || mmprof_inputs_add(fixture->inputs, fixture->folder);
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    mmprof_inputs_destroy(fixture->inputs);
    int result = unlink(fixture->path) || rmdir(fixture->folder);
    g_free(fixture->path);
    g_free(fixture->folder);
    g_free(fixture);
    return result;
}

static struct mmprof_inputs *inputs_of(void **state)
{
    return ((struct fixture *)*state)->inputs;
}

static void a_summary_gives_items_series_status_and_warnings(void **state)
{
    struct mmprof_inputs *inputs = inputs_of(state);
    struct mmprof_summary *summary;
    assert_null(mmprof_inputs_status(inputs));
    assert_int_equal(mmprof_summary_create(inputs, NULL, &summary), 0);
    assert_int_equal(mmprof_summary_total(summary), 100);
    assert_string_equal(mmprof_summary_item(summary, 0)->label, "outer");
    assert_int_equal(mmprof_summary_item(summary, 0)->self, 70);
    assert_null(mmprof_summary_item(summary, 2));
    assert_true(mmprof_summary_series(summary, MMPROF_SERIES_VALUES, 0)->last == -7);
    assert_null(mmprof_summary_series(summary, MMPROF_SERIES_COUNTS, 0));
    assert_int_equal(mmprof_inputs_status(inputs)->lost, 3);
    assert_non_null(strstr(mmprof_inputs_warning(inputs, 0), "3 events were lost"));
    assert_null(mmprof_inputs_warning(inputs, 1));
    mmprof_summary_destroy(summary);
}

static void a_summary_can_be_grouped_and_filtered(void **state)
{
    static const char *const labels[] = {"in*", NULL};
    const struct mmprof_summary_options options = {
        .size = sizeof options, .group_by = MMPROF_BY_LABEL | MMPROF_BY_ARGUMENT, .labels = labels};
    struct mmprof_summary *summary;
    assert_int_equal(mmprof_summary_create(inputs_of(state), &options, &summary), 0);
    const struct mmprof_item *item = mmprof_summary_item(summary, 0);
    assert_string_equal(item->label, "inner");
    assert_string_equal(item->argument, "first, second");
    assert_null(item->thread);
    assert_int_equal(item->p99, 30);
    assert_null(mmprof_summary_item(summary, 1));
    assert_false(mmprof_inputs_status(inputs_of(state))->invalid);
    mmprof_summary_destroy(summary);
}

static int describe_event(const struct mmprof_event *event, void *text)
{
    g_string_append_printf(text, "%s %s %" PRIu64 "-%" PRIu64, event->kind, event->label,
                           event->start, event->end);
    if (event->type == MMPROF_EVENT_VALUE)
        g_string_append_printf(text, " = %" PRId64, event->value);
    else
        g_string_append_printf(text, " self %" PRIu64 " depth %" PRIu32 " in %s%s", event->self,
                               event->depth, event->parent ? event->parent : "nothing",
                               event->unfinished ? " unfinished" : "");
    for (const char *const *argument = event->arguments; *argument; argument++)
        g_string_append_printf(text, " [%s]", *argument);
    g_string_append_c(text, '\n');
    return 0;
}

static void the_walk_gives_children_before_their_parent(void **state)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct mmprof_walk_options options = {.size = sizeof options, .arguments = true};
    assert_int_equal(mmprof_walk(inputs_of(state), &options, describe_event, text), 0);
    assert_string_equal(text->str, "Value level 5-5 = -7\n"
                                   "Scope inner 10-40 self 30 depth 1 in outer [first] [second]\n"
                                   "Scope outer 0-100 self 70 depth 0 in nothing unfinished\n");
}

static int count_and_stop(const struct mmprof_event *event G_GNUC_UNUSED, void *calls)
{
    ++*(int *)calls;
    return 42;
}

static void a_callback_ends_the_walk_with_its_answer(void **state)
{
    int calls = 0;
    assert_int_equal(mmprof_walk(inputs_of(state), NULL, count_and_stop, &calls), 42);
    assert_int_equal(calls, 1);
}

static void options_may_be_older_or_newer_than_the_library(void **state)
{
    struct mmprof_inputs *inputs = inputs_of(state);
    struct mmprof_summary *summary;
    struct {
        struct mmprof_summary_options known;
        uint64_t unknown;
    } options = {{.top = 1, .sort = MMPROF_SORT_LABEL}, 1};
    assert_int_equal(mmprof_summary_create(inputs, &options.known, &summary), -EINVAL);
    options.known.size = sizeof options;
    assert_int_equal(mmprof_summary_create(inputs, &options.known, &summary), -ENOTSUP);
    assert_null(summary);

    options.unknown = 0;
    assert_int_equal(mmprof_summary_create(inputs, &options.known, &summary), 0);
    assert_string_equal(mmprof_summary_item(summary, 0)->label, "inner");
    mmprof_summary_destroy(summary);

    options.known.size = offsetof(struct mmprof_summary_options, min_percent);
    assert_int_equal(mmprof_summary_create(inputs, &options.known, &summary), 0);
    assert_string_equal(mmprof_summary_item(summary, 0)->label, "outer");
    assert_null(mmprof_summary_item(summary, 1));
    mmprof_summary_destroy(summary);
}

static void output_goes_to_any_stream_and_a_failed_write_is_returned(void **state)
{
    struct mmprof_inputs *inputs = inputs_of(state);
    char text[256] = "";
    FILE *memory = fmemopen(text, sizeof text, "w");
    assert_int_equal(mmprof_export(inputs, MMPROF_EXPORT_FOLDED, NULL, memory), 0);
    assert_non_null(strstr(text, ";outer;inner 30\n"));
    fclose(memory);

    FILE *full = fopen("/dev/full", "w");
    struct mmprof_summary *summary;
    assert_int_equal(mmprof_summary_create(inputs, NULL, &summary), 0);
    assert_int_equal(mmprof_summary_write(summary, MMPROF_SUMMARY_JSON, full), -ENOSPC);
    assert_int_equal(mmprof_export(inputs, MMPROF_EXPORT_CHROME, NULL, full), -ENOSPC);
    mmprof_summary_destroy(summary);
    fclose(full);
}

static void a_range_can_change_between_reads(void **state)
{
    struct mmprof_inputs *inputs = inputs_of(state);
    assert_int_equal(mmprof_inputs_select_range(inputs, 7, 7), -EINVAL);
    const uint64_t ranges[][3] = {{20, 50, 30}, {90, UINT64_MAX, 10}};
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        struct mmprof_summary *summary;
        assert_int_equal(mmprof_inputs_select_range(inputs, ranges[i][0], ranges[i][1]), 0);
        assert_int_equal(mmprof_summary_create(inputs, NULL, &summary), 0);
        assert_int_equal(mmprof_summary_total(summary), ranges[i][2]);
        mmprof_summary_destroy(summary);
    }
}

static void each_failure_has_a_number_and_a_message(void **state)
{
    struct mmprof_inputs *inputs = inputs_of(state);
    assert_int_equal(mmprof_inputs_add(inputs, "no such file"), -ENOENT);
    assert_non_null(strstr(mmprof_inputs_error(inputs), "no such file"));
    assert_int_equal(mmprof_export(inputs, (enum mmprof_export_format)99, NULL, stderr), -EINVAL);
    mmprof_inputs_select_thread(inputs, "nobody");
    assert_int_equal(mmprof_export(inputs, MMPROF_EXPORT_FOLDED, NULL, stderr), -ENODATA);
    assert_null(mmprof_inputs_status(inputs));
    assert_int_equal(mmprof_inputs_add(inputs, "/dev/zero"), 0);
    assert_null(mmprof_inputs_error(inputs));
    assert_int_equal(mmprof_export(inputs, MMPROF_EXPORT_FOLDED, NULL, stderr), -ENOEXEC);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_summary_gives_items_series_status_and_warnings),
        TEST(a_summary_can_be_grouped_and_filtered),
        TEST(the_walk_gives_children_before_their_parent),
        TEST(a_callback_ends_the_walk_with_its_answer),
        TEST(options_may_be_older_or_newer_than_the_library),
        TEST(output_goes_to_any_stream_and_a_failed_write_is_returned),
        TEST(a_range_can_change_between_reads),
        TEST(each_failure_has_a_number_and_a_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
