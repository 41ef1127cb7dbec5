#include "analyzers/costs/location_set.h"

#include <sys/stat.h>

#include "decoder/model/source.h"

static guint hash_location(const void *key)
{
    const struct location *location = key;
    guint hash = g_int64_hash(&location->address) + g_direct_hash(location->module);
    for (uint32_t i = 0; i < location->frame_count; i++)
        hash = hash * 31 + g_direct_hash(location->frames[i].function) + location->frames[i].line;
    return hash;
}

static gboolean are_locations_equal(const void *left_key, const void *right_key)
{
    return locations_are_equal(left_key, right_key);
}

void location_set_init(struct location_set *set)
{
    *set = (struct location_set){.locations = g_ptr_array_new_with_free_func(g_free),
                                 .distinct = g_hash_table_new(hash_location, are_locations_equal),
                                 .texts = g_string_chunk_new(1 << 16)};
    g_mutex_init(&set->lock);
}

void location_set_finish(struct location_set *set)
{
    g_mutex_clear(&set->lock);
    g_hash_table_destroy(set->distinct);
    g_ptr_array_unref(set->locations);
    g_string_chunk_free(set->texts);
}

static const char *keep_text(struct location_set *set, const char *text)
{
    return text ? g_string_chunk_insert_const(set->texts, text) : NULL;
}

static struct kept_location *copy_location(struct location_set *set, const struct location *from,
                                           uint32_t frame_count)
{
    struct kept_location *kept = g_malloc0(sizeof *kept + frame_count * sizeof *kept->frames);
    for (uint32_t i = 0; i < frame_count; i++) {
        kept->frames[i] = from->frames[from->frame_count - frame_count + i];
        kept->frames[i].function = keep_text(set, kept->frames[i].function);
        kept->frames[i].file = keep_text(set, kept->frames[i].file);
    }
    kept->location = (struct location){.number = location_set_count(set),
                                       .module = keep_text(set, from->module),
                                       .build_id = keep_text(set, from->build_id),
                                       .address = from->address,
                                       .origin = from->origin,
                                       .frame_count = frame_count,
                                       .frames = kept->frames};
    return kept;
}

/* Most perf.data files have no date, and the time of the file's last write stands in for it. */
uint64_t profile_recording_time(const struct profile *profile)
{
    struct stat status;
    if (profile->process.start_time)
        return profile->process.start_time;
    if (profile->source->is_single_shot || stat(profile->source->name, &status) != 0)
        return 0;
    return nanoseconds_of(status.st_mtim);
}

uint32_t location_set_intern(struct location_set *set, const struct location *location,
                             bool hides_inlined, uint64_t time)
{
    g_mutex_lock(&set->lock);
    struct kept_location *copy =
        copy_location(set, location, hides_inlined ? 1 : location->frame_count);
    struct kept_location *kept = g_hash_table_lookup(set->distinct, copy);
    if (kept) {
        g_free(copy);
    } else {
        kept = copy;
        g_ptr_array_add(set->locations, kept);
        g_hash_table_add(set->distinct, kept);
    }
    if (time && (!kept->recorded_at || time < kept->recorded_at))
        kept->recorded_at = time;
    g_mutex_unlock(&set->lock);
    return (uint32_t)kept->location.number;
}

bool location_is_code(const struct location *location)
{
    if (location->origin == CODE_OF_WAIT || location->origin == CODE_OF_SCOPE)
        return false;
    return location->module || location->frames->file || location->frames->function[0] != '[';
}

bool fail_for_lack_of_locations(const char *name, GError **error)
{
    return FAIL(error, ERROR_UNSUPPORTED,
                "the costs of %s are not samples, so they have no lines, files or modules; "
                "record with mmrec --sample and read with --cpu, or with mmrec --counter exact "
                "and read with --functions",
                name);
}
