/* Options from callers of other versions, sizes as people type them, and misused handles. */
#include "recorder/lanes/options.h"

#include <errno.h>

#include "tests/unit/unit.h"

static void sizes_are_read_as_typed(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t size;
    } good[] = {{"4096", 4096},       {"512K", 512 << 10}, {"64m", 64 << 20}, {"64 MB", 64 << 20},
                {"2GiB", 2ULL << 30}, {"1t", 1ULL << 40},  {"7b", 7}};
    static const char *const bad[] = {"",      "0",  "-1",  "M",         "1.5G",
                                      "1,000", "1X", "1iB", "16777216T", "99999999999999999999"};
    uint64_t size;
    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        assert_true(mmrec_parse_size(good[i].text, &size));
        assert_int_equal(size, good[i].size);
    }
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_false(mmrec_parse_size(bad[i], &size));
}

static void a_shorter_struct_gets_defaults_for_the_rest(void **state)
{
    (void)state;
    struct mmrec_options given = {offsetof(struct mmrec_options, pool_size), "name",
                                  .pool_size = 9};
    struct mmrec_options options;
    assert_int_equal(mmrec_options_copy(&options, &given), 0);
    assert_string_equal(options.counter, "name");
    assert_int_equal(options.pool_size, 0);
    given.size = 0;
    assert_int_equal(mmrec_options_copy(&options, &given), -EINVAL);
}

static void a_longer_struct_is_refused_only_if_it_uses_its_additions(void **state)
{
    (void)state;
    struct {
        struct mmrec_options known;
        uint64_t addition;
    } given = {{.size = sizeof given}, 0};
    struct mmrec_options options;
    assert_int_equal(mmrec_options_copy(&options, &given.known), 0);
    given.addition = 1;
    assert_int_equal(mmrec_options_copy(&options, &given.known), -ENOTSUP);
    given.addition = 0;
    given.known.flags = 1 << 20;
    assert_int_equal(mmrec_options_copy(&options, &given.known), -ENOTSUP);
}

static void a_failed_open_leaves_a_handle_that_does_nothing(void **state)
{
    (void)state;
    char message[100];
    struct mmrec_options options = {.size = sizeof options,
                                    .flags = MMREC_REPLACE,
                                    .error = message,
                                    .error_size = sizeof message};
    struct mmrec_profiler *profiler = (void *)message;
    assert_int_equal(mmrec_profiler_open(&profiler, "/", &options), -EEXIST);
    assert_string_equal(message, "cannot create /: File exists");
    assert_null(profiler);

    struct mmrec_event event = {0};
    assert_int_equal(mmrec_string_create(profiler, "text"), MMREC_NO_STRING);
    assert_int_equal(mmrec_record_instant(profiler, &event, MMREC_NOW), -EBADF);
    assert_int_equal(mmrec_profiler_now(profiler), 0);
    assert_int_equal(mmrec_profiler_flush(profiler), -EBADF);
    assert_int_equal(mmrec_profiler_close(profiler), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_as_typed),
        cmocka_unit_test(a_shorter_struct_gets_defaults_for_the_rest),
        cmocka_unit_test(a_longer_struct_is_refused_only_if_it_uses_its_additions),
        cmocka_unit_test(a_failed_open_leaves_a_handle_that_does_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
