/* Appends numbers to a GString, and measures text. */
#include "analyzers/text.h"

static const char digit_pairs[] = "00010203040506070809101112131415161718192021222324"
                                  "25262728293031323334353637383940414243444546474849"
                                  "50515253545556575859606162636465666768697071727374"
                                  "75767778798081828384858687888990919293949596979899";

static size_t count_digits(uint64_t number)
{
    size_t count = 1;
    for (; number >= 10000; number /= 10000)
        count += 4;
    return count + (number >= 10) + (number >= 100) + (number >= 1000);
}

static inline void add_digits(GString *text, uint64_t number, size_t count)
{
    char *first = text_reserve(text, count);
    char *at = first + count;
    for (; at - first >= 2; number /= 100) {
        at -= 2;
        memcpy(at, &digit_pairs[2 * (number % 100)], 2);
    }
    if (at > first)
        *first = (char)('0' + number);
    text_commit(text, count);
}

void text_add_unsigned(GString *text, uint64_t number)
{
    add_digits(text, number, count_digits(number));
}

void text_add_signed(GString *text, int64_t number)
{
    if (number < 0)
        text_add(text, "-");
    text_add_unsigned(text, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

void text_add_padded(GString *text, uint64_t number, size_t width)
{
    size_t count = count_digits(number);
    text_add_spaces(text, width - MIN(width, count));
    add_digits(text, number, count);
}

void text_add_thousandths(GString *text, uint64_t number)
{
    text_add_unsigned(text, number / 1000);
    text_add(text, ".");
    add_digits(text, number % 1000, 3);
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

void text_add_cost(GString *text, uint64_t cost, const struct unit *unit)
{
    static const char *const scales[] = {" µs", " ms", " s"};
    if (!unit_is_time(unit)) {
        text_add_grouped(text, cost);
        return;
    }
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
    text_add_unsigned(text, hundredths / 100);
    text_add(text, ".");
    add_digits(text, hundredths % 100, 2);
    text_add(text, scales[scale]);
}

void text_add_cost_and_unit(GString *text, uint64_t cost, const struct unit *unit)
{
    text_add_cost(text, cost, unit);
    if (!unit_is_time(unit))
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
