#include "recorder/lanes/options.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "counters/clock.h"
#include "recorder/format/tags.h"
#include "recorder/format/triggers.h"
#include "recorder/os/system.h"

#define DEFAULT_POOL_SIZE (UINT64_C(16) << 20)
#define KNOWN_FLAGS                                                                 \
    (MMREC_DROP_WHEN_FULL | MMREC_PLAIN_WRITES | MMREC_NO_FLUSHER | MMREC_REPLACE | \
     MMREC_GIVEN_TIMES)

const char *mmrec_explain(int error)
{
    switch (-error) {
    case ENOSPC:
        return "the disk is nearly full, and its last space is left to other programs";
    case EFBIG:
        return "the limit on the size of files is reached; see ulimit -f";
    default:
        return strerror(-error);
    }
}

int mmrec_options_fail(const struct mmrec_options *options, int error, const char *action,
                       const char *thing)
{
    /* strerror may allocate for a translation, so it is only asked when someone will read it. */
    if (options->error_size)
        snprintf(options->error, options->error_size, "%s %s: %s", action, thing,
                 mmrec_explain(error));
    return error;
}

static int reject(const struct mmrec_options *options, const char *name, const char *value,
                  const char *expected)
{
    snprintf(options->error, options->error_size, "%s is \"%s\": use %s", name, value, expected);
    return -EINVAL;
}

static int check_tags(const struct mmrec_options *options, const char *name)
{
    return !options->tags || mmrec_tags_are_valid(options->tags)
               ? 0
               : reject(options, name, options->tags, "a list with commas of " MMREC_TAG_RULE);
}

int mmrec_options_copy(struct mmrec_options *options, const struct mmrec_options *given)
{
    *options = (struct mmrec_options){0};
    size_t size = given ? given->size : 0;
    if (given && size < sizeof given->size)
        return -EINVAL;
    if (given)
        memcpy(options, given, size < sizeof *options ? size : sizeof *options);
    options->size = sizeof *options;
    if (!options->error)
        options->error_size = 0;

    bool is_newer = options->flags & ~(uint64_t)KNOWN_FLAGS;
    for (size_t at = sizeof *options; at < size; at++)
        is_newer |= ((const char *)given)[at] != 0;
    if (is_newer)
        return mmrec_options_fail(options, -ENOTSUP, "cannot use", "options of a newer libmmrec");
    return check_tags(options, "tags");
}

const char *mmrec_environment(const char *name)
{
#ifdef __linux__
    const char *value = secure_getenv(name);
#else
    const char *value = getuid() == geteuid() && getgid() == getegid() ? getenv(name) : NULL;
#endif
    return value && *value ? value : NULL;
}

bool mmrec_parse_size(const char *text, uint64_t *size)
{
    static const char prefixes[] = "KMGT";
    if (!isdigit((unsigned char)*text))
        return false;
    char *unit;
    uint64_t number = strtoull(text, &unit, 10);
    unit += *unit == ' ';
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    int shift = prefix ? 10 * (int)(prefix - prefixes + 1) : 0;
    unit += prefix != NULL;
    bool is_known = !*unit || strcasecmp(unit, "B") == 0 || (prefix && strcasecmp(unit, "iB") == 0);
    *size = number << shift;
    return is_known && number && number < UINT64_MAX >> shift;
}

static int read_size(struct mmrec_options *options, const char *name, uint64_t *size)
{
    const char *value = *size ? NULL : mmrec_environment(name);
    return !value || mmrec_parse_size(value, size)
               ? 0
               : reject(options, name, value, MMREC_SIZE_EXAMPLES);
}

bool mmrec_parse_budget(const char *text, uint64_t *size)
{
    *size = UINT64_MAX;
    return strcasecmp(text, "none") == 0 || strcasecmp(text, "unlimited") == 0 ||
           mmrec_parse_size(text, size);
}

static int read_budget(struct mmrec_options *options)
{
    const char *value = options->max_size ? NULL : mmrec_environment("MMREC_MAX_SIZE");
    return !value || mmrec_parse_budget(value, &options->max_size)
               ? 0
               : reject(options, "MMREC_MAX_SIZE", value, MMREC_BUDGET_EXAMPLES);
}

static int read_flight_recorder(struct mmrec_options *options)
{
    const char *size = options->keep_last ? NULL : mmrec_environment("MMREC_KEEP_LAST");
    if ((size && !mmrec_parse_size(size, &options->keep_last)) ||
        (options->keep_last && options->keep_last < MMREC_SMALLEST_RING) ||
        options->keep_last > MMREC_LARGEST_RING)
        return reject(options, size ? "MMREC_KEEP_LAST" : "keep_last", size ? size : "out of range",
                      MMREC_RING_SIZES);
    const char *name = options->triggers ? "triggers" : "MMREC_TRIGGER";
    if (!options->triggers)
        options->triggers = mmrec_environment(name);
    struct mmrec_triggers triggers;
    if (!mmrec_triggers_parse(&triggers, options->triggers))
        return reject(options, name, options->triggers, MMREC_TRIGGER_RULE ", with ; between");
    if (triggers.count && !options->keep_last)
        return reject(options, name, options->triggers, "it with MMREC_KEEP_LAST or keep_last");
    const char *most = options->max_snapshots ? NULL : mmrec_environment("MMREC_MAX_SNAPSHOTS");
    return !most || (!most[strspn(most, "0123456789")] &&
                     mmrec_parse_size(most, &options->max_snapshots))
               ? 0
               : reject(options, "MMREC_MAX_SNAPSHOTS", most, "a number from 1 up");
}

static int read_flag(struct mmrec_options *options, const char *name, const char *unset,
                     const char *set, enum mmrec_flag flag)
{
    const char *value = mmrec_environment(name);
    if (!value || strcasecmp(value, unset) == 0)
        return 0;
    if (strcasecmp(value, set) == 0) {
        options->flags |= flag;
        return 0;
    }
    char expected[64];
    snprintf(expected, sizeof expected, "%s or %s", unset, set);
    return reject(options, name, value, expected);
}

int mmrec_options_read_environment(struct mmrec_options *options)
{
    if (!options->counter)
        options->counter = mmrec_environment("MMREC_COUNTER");
    if (!options->tags)
        options->tags = mmrec_environment("MMREC_TAGS");
    int error = check_tags(options, "MMREC_TAGS");
    if (!error)
        error = read_size(options, "MMREC_POOL_SIZE", &options->pool_size);
    if (!error)
        error = read_budget(options);
    if (!error)
        error = read_flight_recorder(options);
    if (!error)
        error = read_flag(options, "MMREC_WHEN_FULL", "wait", "drop", MMREC_DROP_WHEN_FULL);
    if (!error)
        error = read_flag(options, "MMREC_FLUSHER", "thread", "none", MMREC_NO_FLUSHER);
    if (!error)
        error = read_flag(options, "MMREC_IO", "io_uring", "write", MMREC_PLAIN_WRITES);
    return error;
}

#ifdef __linux__
static char first_name[NAME_MAX + 1];

/* A program may write a title over argv[0], with its arguments in it, and then fork or start to
 * record. Exports show the program's name, and must not show those. */
MMREC_CONSTRUCTOR static void remember_name(void)
{
    const char *name = program_invocation_short_name ? program_invocation_short_name : "";
    size_t length = strnlen(name, sizeof first_name - 1);
    /* Not a tail call, which the function hooks would take for the loader's. */
    ((volatile char *)memcpy(first_name, name, length))[length] = '\0';
}
#endif

static const char *program_name(void)
{
#ifdef __linux__
    /* Another constructor may come first. */
    const char *name = *first_name ? first_name : program_invocation_short_name;
    if (name && *name)
        return name;
#endif
    return "program";
}

void mmrec_options_complete(struct mmrec_options *options)
{
    mmrec_clock_check_tsc_ban();
    if (!options->pool_size)
        options->pool_size = DEFAULT_POOL_SIZE;
    if (!options->max_size)
        options->max_size = UINT64_MAX;
    if (!options->program)
        options->program = program_name();
    if (!options->tags)
        options->tags = mmrec_environment("MMREC_TAGS");
    if (!options->process_id)
        options->process_id = mmrec_system_process_id();
    if (!options->monotonic_start)
        options->monotonic_start = mmrec_monotonic_now();
}
