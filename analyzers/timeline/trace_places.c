/* Decides which process of a trace each profile becomes. */
#include "analyzers/timeline/trace_places.h"

/* Above any pid of Linux. */
enum {
    FIRST_SPARE_PID = 1 << 22
};

struct claim {
    uint32_t pid;
    uint64_t start;
    bool is_sampled;
    unsigned number;  /* in the visit */
    unsigned partner; /* the number of the profile that it shares with, or its own */
};

struct survey {
    const struct timeline *timeline;
    GArray *claims;
};

static bool add_claim(void *context, struct profile *profile, GError **error G_GNUC_UNUSED)
{
    const struct survey *survey = context;
    const struct claim claim = {profile->process.id, timeline_offset(survey->timeline, profile),
                                profile->cost_source == COSTS_OF_SAMPLES, survey->claims->len,
                                survey->claims->len};
    g_array_append_val(survey->claims, claim);
    return true;
}

static int compare_starts(const void *left_claim, const void *right_claim)
{
    const struct claim *left = left_claim;
    const struct claim *right = right_claim;
    if (left->pid != right->pid)
        return left->pid < right->pid ? -1 : 1;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return right->is_sampled - left->is_sampled;
}

/* Scopes go with the samples that start last before them, or else with those that start next. */
static void find_partners(GArray *claims)
{
    g_autoptr(GArray) by_start = g_array_copy(claims);
    g_array_sort(by_start, compare_starts);
    struct claim *all = (void *)claims->data;
    for (int samples_lead = 1; samples_lead >= 0; samples_lead--) {
        for (unsigned i = 1; i < by_start->len; i++) {
            struct claim *early = &all[g_array_index(by_start, struct claim, i - 1).number];
            struct claim *late = &all[g_array_index(by_start, struct claim, i).number];
            if (early->pid == late->pid && early->is_sampled == samples_lead &&
                late->is_sampled != samples_lead && early->partner == early->number &&
                late->partner == late->number) {
                early->partner = late->number;
                late->partner = early->number;
            }
        }
    }
}

struct registry {
    GHashTable *repeats; /* by pid: how many have it so far */
    uint32_t next_spare_pid;
};

static struct place register_pid(struct registry *registry, uint32_t pid)
{
    unsigned repeat =
        GPOINTER_TO_UINT(g_hash_table_lookup(registry->repeats, GUINT_TO_POINTER(pid)));
    g_hash_table_insert(registry->repeats, GUINT_TO_POINTER(pid), GUINT_TO_POINTER(repeat + 1));
    while (repeat && g_hash_table_contains(registry->repeats,
                                           GUINT_TO_POINTER(pid = registry->next_spare_pid++)))
        continue;
    return (struct place){.pid = pid, .repeat = repeat};
}

GArray *places_assign(struct inputs *inputs, const struct timeline *timeline, GError **error)
{
    g_autoptr(GArray) claims = g_array_new(false, false, sizeof(struct claim));
    if (inputs_have_several_profiles(inputs) &&
        !inputs_visit(inputs, add_claim, &(struct survey){timeline, claims}, error))
        return NULL;
    GArray *places = g_array_set_size(g_array_new(false, true, sizeof(struct place)), claims->len);
    if (claims->len)
        find_partners(claims);
    g_autoptr(GHashTable) repeats = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < claims->len; i++) /* No spare pid is a real one. */
        g_hash_table_insert(repeats, GUINT_TO_POINTER(g_array_index(claims, struct claim, i).pid),
                            NULL);
    struct registry registry = {repeats, FIRST_SPARE_PID};
    for (int is_shared = 1; is_shared >= 0; is_shared--) {
        for (unsigned i = 0; i < claims->len; i++) {
            const struct claim *claim = &g_array_index(claims, struct claim, i);
            struct place *place = &g_array_index(places, struct place, i);
            if ((claim->partner != i) != is_shared)
                continue;
            *place = claim->partner < i ? g_array_index(places, struct place, claim->partner)
                                        : register_pid(&registry, claim->pid);
            place->is_shared = is_shared;
            place->is_guest = claim->partner < i;
        }
    }
    return places;
}
