/* Reads the metadata of a folder's profiles. */
#include "tools/record/base/own_profiles.h"

#include "counters/counter.h"
#include "recorder/offline/salvage.h"
#include "tools/record/base/folder.h"

bool own_profiles_visit(const char *path, profile_visitor *visitor, void *context, GError **error)
{
    struct inputs inputs;
    inputs_init(&inputs);
    inputs.is_skimmed = true;
    const bool was_read =
        inputs_add(&inputs, path, error) && inputs_visit(&inputs, visitor, context, error);
    inputs_finish(&inputs);
    return was_read;
}

static bool identify(void *context, struct profile *profile, GError **error)
{
    (void)error;
    struct own_profile *own = context;
    own->process = profile->offer == OFFER_SAMPLES ? 0 : profile->process.id;
    own->is_note = profile->offer == OFFER_MISSING;
    own->start = profile->process.monotonic_start;
    own->is_in_wall_time =
        profile->process.has_monotonic_start && strcmp(profile->unit.counter, MMREC_WALL_TIME) == 0;
    return true;
}

static void clear_own_profile(void *own)
{
    g_free(((struct own_profile *)own)->path);
}

GArray *own_profiles_find(const char *folder, GHashTable *ignored)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct own_profile));
    g_array_set_clear_func(found, clear_own_profile);
    g_autoptr(GPtrArray) paths = folder_list_profiles(folder, NULL);
    for (guint i = 0; paths && i < paths->len; i++) {
        if (ignored && g_hash_table_contains(ignored, paths->pdata[i]))
            continue;
        const int failure = mmrec_salvage_in_place(paths->pdata[i]);
        struct own_profile own = {.is_closed = !failure || failure == -ENOENT};
        if (own_profiles_visit(paths->pdata[i], identify, &own, NULL) && own.process) {
            own.path = g_strdup(paths->pdata[i]);
            g_array_append_val(found, own);
        }
    }
    return found;
}

const struct own_profile *own_profiles_match(const GArray *profiles, uint32_t process,
                                             uint64_t start, uint64_t end)
{
    for (guint i = 0; i < profiles->len; i++) {
        const struct own_profile *own = &g_array_index(profiles, struct own_profile, i);
        if (own->process == process && own->start >= start && own->start <= end)
            return own;
    }
    return NULL;
}
