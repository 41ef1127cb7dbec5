/* The hand-written formatters, at the edges of their ranges. */
#include "tests/unit/unit.h"

#include <inttypes.h>

#include "analyzers/text/text.h"

static void numbers_of_every_length_read_as_printf_gives_them(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) ours = g_string_new(NULL);
    g_autoptr(GString) expected = g_string_new(NULL);
    uint64_t power = 1;
    for (int digits = 1; digits <= 20; digits++, power *= 10) {
        const uint64_t numbers[] = {power - 1, power, UINT64_MAX / power, (uint64_t)INT64_MIN};
        for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
            uint64_t number = numbers[i];
            text_add_padded(ours, number, 12);
            text_add_signed(ours, (int64_t)number);
            text_add_thousandths(ours, number);
            g_string_append_printf(expected, "%12" PRIu64 "%" PRId64 "%" PRIu64 ".%03" PRIu64,
                                   number, (int64_t)number, number / 1000, number % 1000);
        }
    }
    assert_string_equal(ours->str, expected->str);
}

static void a_time_is_rounded_before_its_scale_is_chosen(void **state G_GNUC_UNUSED)
{
    static const struct unit time = {"wall-time", "ns"};
    static const struct {
        uint64_t cost;
        const char *text;
    } cases[] = {
        {0, "0 ns"},           {999, "999 ns"},
        {1000, "1.00 µs"},     {1005, "1.01 µs"},
        {999994, "999.99 µs"}, {999995, "1.00 ms"},
        {999999999, "1.00 s"}, {UINT64_MAX, "18446744073.71 s"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        text_add_cost(text, cases[i].cost, &time);
        assert_string_equal(text->str, cases[i].text);
    }
}

static void shortened_text_is_valid_and_fills_its_width(void **state G_GNUC_UNUSED)
{
    static const char whole[] = "a日本e\u0301語😀bc日本e\u0301語😀d";
    for (size_t width = 1; width <= text_width(whole); width++) {
        g_autoptr(GString) text = g_string_new(whole);
        text_shorten(text, width);
        assert_true(g_utf8_validate(text->str, -1, NULL));
        assert_in_range(text_width(text->str), width - 1, width);
        assert_int_equal(strcmp(text->str, whole) == 0, width == text_width(whole));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_every_length_read_as_printf_gives_them),
        cmocka_unit_test(a_time_is_rounded_before_its_scale_is_chosen),
        cmocka_unit_test(shortened_text_is_valid_and_fills_its_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
