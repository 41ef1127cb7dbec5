#include "analyzers/text/text.h"

#include "decoder/base/word.h"
#include "recorder/format/decimal.h"

/* Appends `number` with a point before its last `decimals` digits, which are two or three. */
static inline void add_fixed_point(GString *text, uint64_t number, unsigned decimals)
{
    const unsigned scale = decimals == 3 ? 1000 : 100;
    char *first = text_reserve(text, MMREC_DIGIT_LIMIT + 1 + WORD_SIZE);
    char *at = mmrec_put_number(first, number / scale);
    *at++ = '.';
    at = mmrec_put_digits(at, mmrec_split_digits((uint32_t)(number % scale)), decimals);
    text_commit(text, (size_t)(at - first));
}

void text_add_unsigned(GString *text, uint64_t number)
{
    char *first = text_reserve(text, MMREC_DIGIT_LIMIT);
    text_commit(text, (size_t)(mmrec_put_number(first, number) - first));
}

void text_add_signed(GString *text, int64_t number)
{
    char *first = text_reserve(text, MMREC_DIGIT_LIMIT);
    text_commit(text, (size_t)(mmrec_put_signed(first, number) - first));
}

void text_add_padded(GString *text, uint64_t number, size_t width)
{
    char digits[MMREC_DIGIT_LIMIT] = {0};
    const size_t count = (size_t)(mmrec_put_number(digits, number) - digits);
    text_add_spaces(text, width - MIN(width, count));
    memcpy(text_reserve(text, sizeof digits), digits, sizeof digits);
    text_commit(text, count);
}

void text_add_thousandths(GString *text, uint64_t number)
{
    add_fixed_point(text, number, 3);
}

void text_group_digits(GString *text, size_t start)
{
    for (size_t digits = strspn(text->str + start, "0123456789"); digits > 3; digits -= 3)
        g_string_insert_c(text, (gssize)(start + digits - 3), ',');
}

void text_add_grouped(GString *text, uint64_t number)
{
    size_t start = text->len;
    text_add_unsigned(text, number);
    text_group_digits(text, start);
}

void text_add_exact_cost(GString *text, uint64_t cost, const struct unit *unit)
{
    if (cost_is_negative(cost, unit))
        text_add(text, "-");
    text_add_unsigned(text, cost_size(cost, unit));
}

static void add_time(GString *text, uint64_t cost)
{
    static const char *const scales[] = {" µs", " ms", " s"};
    if (cost < 1000) {
        text_add_unsigned(text, cost);
        text_add(text, " ns");
        return;
    }
    /* Rounding comes first, so that 999,999 ns is 1.00 ms and not 1000.00 µs. */
    uint64_t hundredths = 0;
    size_t scale = 0;
    for (uint64_t step = 10;; step *= 1000, scale++) {
        hundredths = cost / step + (cost % step >= step / 2);
        if (hundredths < 100000 || scale + 1 == G_N_ELEMENTS(scales))
            break;
    }
    add_fixed_point(text, hundredths, 2);
    text_add(text, scales[scale]);
}

void text_add_cost(GString *text, uint64_t cost, const struct unit *unit)
{
    if (unit_is_time(unit)) {
        add_time(text, cost);
        return;
    }
    text_add(text, cost_is_negative(cost, unit) ? "-" : "");
    const uint64_t size = cost_size(cost, unit);
    const uint64_t frequency = unit_frequency(unit);
    if (frequency == 0) {
        text_add_grouped(text, size);
        return;
    }
    const double seconds = (double)size / (double)frequency;
    if (seconds < 1e9) {
        add_time(text, (uint64_t)(seconds * 1e9 + 0.5));
    } else { /* too many nanoseconds for 64 bits */
        text_add_unsigned(text, size / frequency);
        text_add(text, " s");
    }
}

void text_add_cost_and_unit(GString *text, uint64_t cost, const struct unit *unit)
{
    text_add_cost(text, cost, unit);
    if (!unit_is_time(unit) && !unit_frequency(unit))
        g_string_append_printf(text, " %s", unit->name);
}

void text_add_count_of(GString *text, uint64_t count, const char *noun)
{
    text_add_grouped(text, count);
    g_string_append_printf(text, " %s%s", noun, count == 1 ? "" : "s");
}

void text_add_real(GString *text, const char *format, double number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    text_add(text, g_ascii_formatd(digits, sizeof digits, format, number));
}

static size_t character_width(const char *at)
{
    if ((unsigned char)*at < 0x80)
        return 1;
    gunichar character = g_utf8_get_char(at);
    if (g_unichar_iszerowidth(character))
        return 0;
    return g_unichar_iswide(character) ? 2 : 1;
}

size_t text_width(const char *string)
{
    size_t width = 0;
    for (const char *at = string; *at; at = g_utf8_find_next_char(at, NULL))
        width += character_width(at);
    return width;
}

void text_shorten(GString *text, size_t width)
{
    size_t rest = text_width(text->str);
    if (rest <= width)
        return;
    const char *cut = text->str;
    size_t head = 0;
    for (; head + character_width(cut) <= width / 2; cut = g_utf8_find_next_char(cut, NULL))
        head += character_width(cut);
    rest -= head;
    const char *tail = cut;
    for (; *tail && (head + 1 + rest > width || character_width(tail) == 0);
         tail = g_utf8_find_next_char(tail, NULL))
        rest -= character_width(tail);
    gssize position = cut - text->str;
    g_string_erase(text, position, tail - cut);
    g_string_insert(text, position, "…");
}

static const char *sign_of(uint64_t before, uint64_t after, const struct unit *unit)
{
    const int order = cost_compare(after, before, unit);
    return order > 0 ? "+" : order < 0 ? "-" : "";
}

static double percent_moved(uint64_t before, uint64_t after, const struct unit *unit)
{
    return percent_of(cost_distance(before, after, unit), cost_size(before, unit));
}

void text_add_cost_change(GString *out, uint64_t before, uint64_t after, const struct unit *unit)
{
    text_add(out, sign_of(before, after, unit));
    text_add_cost(out, cost_distance(before, after, unit), unit);
}

void text_add_percent_change(GString *out, uint64_t before, uint64_t after, const struct unit *unit)
{
    if (before == 0 && after != 0) {
        text_add(out, "from 0");
        return;
    }
    const double size = percent_moved(before, after, unit);
    text_add(out, sign_of(before, after, unit));
    if (size > 0 && size < 0.001)
        text_add(out, "<0.001");
    else
        text_add_real(out, size > 0 && size < 1 ? "%.3f" : "%.2f", size);
    text_add(out, "%");
}

void text_add_movement(GString *out, uint64_t before, uint64_t after, const struct unit *unit)
{
    if (before != after) {
        text_add_cost(out, before, unit);
        text_add(out, " to ");
    }
    text_add_cost_and_unit(out, after, unit);
    if (before == after) {
        text_add(out, ", unchanged");
        return;
    }
    text_add(out, ", ");
    text_add_cost_change(out, before, after, unit);
    text_add(out, " (");
    text_add_percent_change(out, before, after, unit);
    text_add(out, ")");
}

void text_add_exact_change(GString *out, uint64_t before, uint64_t after, const struct unit *unit)
{
    text_add(out, cost_compare(after, before, unit) < 0 ? "-" : "");
    text_add_unsigned(out, cost_distance(before, after, unit));
}

bool text_add_exact_percent_change(GString *out, uint64_t before, uint64_t after,
                                   const struct unit *unit)
{
    if (before == 0)
        return false;
    text_add(out, cost_compare(after, before, unit) < 0 ? "-" : "");
    text_add_real(out, "%.6g", percent_moved(before, after, unit));
    return true;
}
