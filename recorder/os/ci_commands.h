/* CI services take commands from a job's output, where users' text must not pass for one.
 *
 *   ::NAME::        GitHub Actions, at the start of a line, after any white space
 *   ##[NAME]        GitHub Actions, anywhere in a line
 *   ##vso[          Azure Pipelines, anywhere
 *   ##teamcity[     TeamCity, anywhere
 *
 * A backslash before the colons or the bracket leaves plain text, and Markdown does not show it.
 * This is a header so that libmmrec and libmmprof can both have it. */
#ifndef MMREC_OS_CI_COMMANDS_H
#define MMREC_OS_CI_COMMANDS_H

#include <stdbool.h>
#include <string.h>

#define MMREC_CI_LONGEST_MARKER (sizeof "##teamcity[" - 1)

static inline size_t mmrec_ci_match(const char *at, const char *end, const char *prefix)
{
    const size_t length = strlen(prefix);
    return (size_t)(end - at) >= length && memcmp(at, prefix, length) == 0 ? length : 0;
}

/* The length of the ##[, ##vso[ or ##teamcity[ at `at`, or 0. */
static inline size_t mmrec_ci_marker_length(const char *at, const char *end)
{
    return mmrec_ci_match(at, end, "##[") + mmrec_ci_match(at, end, "##vso[") +
           mmrec_ci_match(at, end, "##teamcity[");
}

/* The length of the character at `at` if .NET trims it from a line or a stream, or 0. The range of
 * spaces from U+2000 is taken whole, with the invisible characters that follow it. */
static inline size_t mmrec_ci_blank_length(const char *at, const char *end)
{
    static const char wide[][4] = {"\xc2\x85", "\u00a0", "\u1680", "\u2028", "\u2029",
                                   "\u202f",   "\u205f", "\u3000", "\ufeff"};
    if ((unsigned char)*at < 0x80)
        return *at == ' ' || (*at >= '\t' && *at <= '\r' && *at != '\n');
    if (end - at >= 3 && mmrec_ci_match(at, end, "\xe2\x80") && (unsigned char)at[2] <= 0x8F)
        return 3;
    size_t length = 0;
    for (size_t i = 0; !length && i < sizeof wide / sizeof *wide; i++)
        length = mmrec_ci_match(at, end, wide[i]);
    return length;
}

typedef void mmrec_ci_sink(void *context, const char *text, size_t size);

/* Hands UTF-8 text to `sink`, in one piece unless it needs backslashes. The text must hold no
 * carriage return, and not end within a command's prefix. `is_line_start` says whether only white
 * space precedes it in its line, and the result says so for what follows. */
static inline bool mmrec_ci_defuse(const char *text, size_t size, bool is_line_start,
                                   mmrec_ci_sink *sink, void *context)
{
    const char *const end = text + size, *hash = memchr(text, '#', size);
    for (const char *at = text; at < end;) {
        for (size_t blank; is_line_start && at < end && (blank = mmrec_ci_blank_length(at, end));)
            at += blank;
        if (at == end)
            break;
        if (is_line_start && mmrec_ci_match(at, end, "::")) {
            sink(context, text, (size_t)(at - text));
            sink(context, "\\", 1);
            text = at;
        }
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        is_line_start = newline;
        at = newline ? newline + 1 : end;
        for (; hash && hash < at; hash = memchr(hash + 1, '#', (size_t)(end - hash - 1))) {
            const size_t length = mmrec_ci_marker_length(hash, end);
            if (!length)
                continue;
            sink(context, text, (size_t)(hash + length - 1 - text));
            sink(context, "\\", 1);
            text = hash + length - 1;
        }
    }
    sink(context, text, (size_t)(end - text));
    return is_line_start;
}

#endif
