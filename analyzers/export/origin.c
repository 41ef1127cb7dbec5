#include "analyzers/export/origin.h"

#include <inttypes.h>

#include "recorder/format/format.h"

#define SEPARATOR "\xFF" /* which UTF-8 does not have */

enum field {
    PROGRAM,
    HOST,
    BUILD_ID,
    START,
    PID,
    FIRST_TAG
};

static bool is_in_executable(const struct location *location)
{
    const char *name = location->module ? strrchr(location->module, '/') : NULL;
    return name && location->origin == CODE_OF_USER && !g_str_has_suffix(name, ".so") &&
           !strstr(name, ".so.");
}

/* Samples and exact counts have a build id for each module, and do not say which is the executable.
 * It is the first that is no shared library, since a stack's outer frames come first. */
static const char *find_build_id(struct profile *profile)
{
    const char *recorded = profile_find_fact(profile, MM_FACT_BUILD_ID);
    if (recorded || !costs_have_stacks(profile->cost_source))
        return recorded;
    struct batch batch;
    profile_rewind(profile, FORWARD);
    for (uint32_t stack = NO_STACK + 1; profile_read(profile, &batch);)
        for (; stack < profile->stack_entries->len; stack++)
            if (is_in_executable(profile_stack_entry(profile, stack)->location))
                return profile_stack_entry(profile, stack)->location->build_id;
    return NULL;
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp(((const struct fact *)left)->key, ((const struct fact *)right)->key);
}

static void add_field(GString *name, const char *text)
{
    g_string_append(g_string_append(name, SEPARATOR), text ? text : "");
}

static char *pack(struct profile *profile, const char *start, const char *pid)
{
    GString *name = g_string_new(profile->process.program);
    add_field(name, profile_find_fact(profile, MM_FACT_HOST));
    add_field(name, find_build_id(profile));
    add_field(name, start);
    add_field(name, pid);
    g_autoptr(GArray) tags = g_array_copy(profile->tags);
    g_array_sort(tags, compare_keys);
    for (unsigned i = 0; i < tags->len; i++) {
        add_field(name, g_array_index(tags, struct fact, i).key);
        add_field(name, g_array_index(tags, struct fact, i).text);
    }
    return g_string_free(name, false);
}

char *origin_name_build(struct profile *profile)
{
    return pack(profile, NULL, NULL);
}

char *origin_name_process(struct profile *profile)
{
    g_autofree char *start = g_strdup_printf("%" PRIu64, profile->process.start_time / 1000000000);
    g_autofree char *pid = g_strdup_printf("%" PRIu32, profile->process.id);
    return pack(profile, start, pid);
}

void origin_init(struct origin *origin, const char *name)
{
    char **texts = g_strsplit(name, SEPARATOR, 0);
    *origin =
        (struct origin){texts[PROGRAM],    texts[HOST], texts[BUILD_ID], texts[START], texts[PID],
                        &texts[FIRST_TAG], texts};
}

void origin_finish(struct origin *origin)
{
    g_strfreev(origin->texts);
}
