/* libc's strtod() and fnmatch() follow the program's locale, and may allocate. */
#include "recorder/format/triggers.h"

#include <string.h>
#include <strings.h>

#define SECOND UINT64_C(1000000000)
#define LONGEST_TIME 1e18
#define SNAPSHOT_SPACING (10 * SECOND)

enum {
    SNAPSHOT_BURST = 5
};

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static size_t trim(const char **text, size_t length)
{
    for (; length && **text == ' '; length--)
        ++*text;
    while (length && (*text)[length - 1] == ' ')
        length--;
    return length;
}

bool mmrec_parse_time(const char *text, size_t length, uint64_t *nanoseconds)
{
    static const struct {
        const char *name;
        uint64_t size;
    } units[] = {{"", SECOND},  {"ns", 1},          {"us", 1000},         {"ms", 1000000},
                 {"s", SECOND}, {"m", 60 * SECOND}, {"min", 60 * SECOND}, {"h", 3600 * SECOND}};
    length = trim(&text, length);
    double digits = 0, divisor = 1;
    for (; length && is_digit(*text); length--)
        digits = 10 * digits + (*text++ - '0');
    if (length && *text == '.') {
        for (text++, length--; length && is_digit(*text); length--) {
            digits = 10 * digits + (*text++ - '0');
            divisor *= 10;
        }
    }
    length = trim(&text, length);
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        double time = digits * (double)units[i].size / divisor;
        if (strlen(units[i].name) == length && strncasecmp(text, units[i].name, length) == 0 &&
            time >= 1 && time < LONGEST_TIME) {
            *nanoseconds = (uint64_t)time;
            return true;
        }
    }
    return false;
}

/* A C++ name may have a > of its own, so the last one counts. */
static bool add_trigger(struct mmrec_triggers *triggers, const char *text, size_t length)
{
    size_t time = length;
    while (time && text[time - 1] != '>')
        time--;
    const char *glob = text;
    size_t glob_length = time ? trim(&glob, time - 1) : 0;
    if (!glob_length || glob_length >= sizeof triggers->list->glob ||
        triggers->count == MMREC_MOST_TRIGGERS)
        return false;
    ((char *)memcpy(triggers->list[triggers->count].glob, glob, glob_length))[glob_length] = '\0';
    return mmrec_parse_time(text + time, length - time,
                            &triggers->list[triggers->count++].threshold);
}

bool mmrec_triggers_parse(struct mmrec_triggers *triggers, const char *text)
{
    triggers->count = 0;
    if (text && strlen(text) > MMREC_LONGEST_TRIGGERS)
        return false;
    while (text && *text) {
        size_t length = strcspn(text, ";");
        if (!add_trigger(triggers, text, length))
            return false;
        text += length + (text[length] == ';');
    }
    return true;
}

static const char *next_character(const char *text, const char *end)
{
    do
        text++;
    while (text < end && (*text & 0xC0) == 0x80);
    return text;
}

static bool matches(const char *glob, const char *text, const char *end)
{
    const char *after_star = NULL, *retry = NULL;
    while (text < end) {
        if (*glob == '*') {
            after_star = ++glob;
            retry = text;
        } else if (*glob && (*glob == '?' || *glob == *text)) {
            text = *glob++ == '?' ? next_character(text, end) : text + 1;
        } else if (after_star) {
            glob = after_star;
            text = retry = next_character(retry, end);
        } else {
            return false;
        }
    }
    return !glob[strspn(glob, "*")];
}

uint64_t mmrec_triggers_find(const struct mmrec_triggers *triggers, const char *label,
                             size_t length)
{
    uint64_t threshold = MMREC_NO_TRIGGER;
    for (unsigned i = 0; i < triggers->count; i++)
        if (triggers->list[i].threshold < threshold &&
            matches(triggers->list[i].glob, label, label + length))
            threshold = triggers->list[i].threshold;
    return threshold;
}

uint64_t mmrec_triggers_lowest(const struct mmrec_triggers *triggers)
{
    uint64_t threshold = MMREC_NO_TRIGGER;
    for (unsigned i = 0; i < triggers->count; i++)
        if (triggers->list[i].threshold < threshold)
            threshold = triggers->list[i].threshold;
    return threshold;
}

bool mmrec_trigger_limit_admit(struct mmrec_trigger_limit *limit, uint64_t now)
{
    uint64_t start = limit->paid_until > now ? limit->paid_until : now;
    if (!limit->left || start - now > (SNAPSHOT_BURST - 1) * SNAPSHOT_SPACING)
        return false;
    limit->paid_until = start + SNAPSHOT_SPACING;
    limit->left--;
    return true;
}
