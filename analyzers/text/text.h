/* Appends text, numbers, costs and changes of cost to a GString, and measures text. The inline
 * parts are for outputs that write something for every event, where printf and GLib's calls would
 * take most of the time. Nothing here depends on the locale. */
#ifndef ANALYZERS_TEXT_TEXT_H
#define ANALYZERS_TEXT_TEXT_H

#include <string.h>

#include "analyzers/text/cost.h"

/* Room for `size` more bytes at the end. Write there, then call text_commit(). */
static inline char *text_reserve(GString *text, size_t size)
{
    if (G_UNLIKELY(text->len + size >= text->allocated_len)) {
        size_t length = text->len;
        g_string_set_size(text, length + size);
        text->len = length;
    }
    return text->str + text->len;
}

static inline void text_commit(GString *text, size_t size)
{
    text->len += size;
    text->str[text->len] = '\0';
}

static inline void text_add_bytes(GString *text, const char *bytes, size_t size)
{
    memcpy(text_reserve(text, size), bytes, size);
    text_commit(text, size);
}

static inline void text_add(GString *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

static inline void text_add_spaces(GString *text, size_t count)
{
    memset(text_reserve(text, count), ' ', count);
    text_commit(text, count);
}

void text_add_unsigned(GString *text, uint64_t number);
void text_add_signed(GString *text, int64_t number);
/* Flush right in at least `width` columns. */
void text_add_padded(GString *text, uint64_t number, size_t width);
/* 1234 becomes 1.234. */
void text_add_thousandths(GString *text, uint64_t number);

/* Puts commas into the run of digits that begins at `start`. */
void text_group_digits(GString *text, size_t start);
/* For people: 1,234,567. */
void text_add_grouped(GString *text, uint64_t number);
/* For programs: in full, with any sign. */
void text_add_exact_cost(GString *text, uint64_t cost, const struct unit *unit);
/* For people: "1.23 ms" for time, and for ticks of a known frequency; for any other unit, a grouped
 * number without its name. */
void text_add_cost(GString *text, uint64_t cost, const struct unit *unit);
/* As text_add_cost(), but always with the unit's name. */
void text_add_cost_and_unit(GString *text, uint64_t cost, const struct unit *unit);
/* "1 thread", "2 threads". */
void text_add_count_of(GString *text, uint64_t count, const char *noun);
/* `format` is one printf conversion of a double. */
void text_add_real(GString *text, const char *format, double number);

/* How many columns of a terminal some UTF-8 takes. */
size_t text_width(const char *string);
/* If text is wider than `width`, replaces its middle by an ellipsis. */
void text_shorten(GString *text, size_t width);

/* The change from one cost to another, for people: "+1.20 ms", "-3,000". In the functions below, a
 * percentage is of the size of `before`. */
void text_add_cost_change(GString *out, uint64_t before, uint64_t after, const struct unit *unit);
/* For people: "+2.10%". A small change gets more digits, so that it never reads as none. */
void text_add_percent_change(GString *out, uint64_t before, uint64_t after,
                             const struct unit *unit);
/* "100 to 103 instructions, +3 (+3.00%)". */
void text_add_movement(GString *out, uint64_t before, uint64_t after, const struct unit *unit);

/* For programs: "-3000". */
void text_add_exact_change(GString *out, uint64_t before, uint64_t after, const struct unit *unit);
/* For programs: "2.1". False, with nothing added, for a change from 0. */
bool text_add_exact_percent_change(GString *out, uint64_t before, uint64_t after,
                                   const struct unit *unit);

#endif
