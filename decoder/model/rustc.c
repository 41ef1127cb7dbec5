#include "decoder/model/rustc.h"

#include <glib.h>
#include <string.h>

enum {
    CACHE_HITS = NO_COLUMN + 1,
    CACHE_MISSES,
    BLOCKED,
    LOADING,
    HASHING
};

const struct extra_column extra_columns[EXTRA_COLUMN_LIMIT] = {
    [CACHE_HITS] = {"cache_hits", "Cache hits", false},
    [CACHE_MISSES] = {"cache_misses", NULL, false}, /* nearly always the count */
    [BLOCKED] = {"blocked", "Blocked", true},
    [LOADING] = {"incremental_load", "Incr. load", true},
    [HASHING] = {"incremental_hashing", "Incr. hashing", true},
};

static const struct kind kinds[] = {
    {.name = "Query", .call_column = CACHE_MISSES},
    {.name = "GenericActivity", .call_column = CACHE_MISSES},
    {.name = "QueryBlocked", .is_overhead = true, .duration_column = BLOCKED},
    {.name = "IncrementalLoadResult", .is_overhead = true, .self_column = LOADING},
    {.name = "IncrementalResultHashing", .is_overhead = true, .self_column = HASHING},
    {.name = "QueryCacheHit", .tally_column = CACHE_HITS},
    {.name = "QueryCacheHitCount", .tally_column = CACHE_HITS, .value_meaning = VALUE_TALLY},
    {.name = "ArtifactSize", .value_meaning = VALUE_SIZE},
};

const struct kind *rustc_find_kind(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (strcmp(kinds[i].name, name) == 0)
            return &kinds[i];
    return NULL;
}

char *rustc_crate_name(const char *command)
{
    static const char option[] = " --crate-name";
    const char *found = strstr(command, option);
    if (!found)
        return NULL;
    const char *after = found + strlen(option);
    size_t length = *after == ' ' || *after == '=' ? strcspn(after + 1, " ") : 0;
    return length ? g_strndup(after + 1, length) : NULL;
}
