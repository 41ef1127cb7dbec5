/* Texts are interned first, so locations are compared by their pointers. */
#include "decoder/symbols/locations.h"

#include "decoder/base/hash.h"
#include "decoder/demangle/demangle.h"

enum {
    BYTES_PER_LOCATION = 96,
    BYTES_PER_FRAME = 48, /* with its share of the texts */
};

static int compare_starts(const void *left_pointer, const void *right_pointer)
{
    const struct listed_code *left = left_pointer, *right = right_pointer;
    return (left->start > right->start) - (left->start < right->start);
}

void listed_code_sort(GArray *list)
{
    g_array_sort(list, compare_starts);
}

static guint hash_shared(const void *pointer)
{
    const struct location *location = pointer;
    uint64_t hash = (uintptr_t)location->module;
    for (uint32_t i = 0; i < location->frame_count; i++)
        hash =
            (hash * 31 + (uintptr_t)location->frames[i].function) * 8191 + location->frames[i].line;
    return (guint)hash_to_bits(hash, 32);
}

static gboolean are_same(const void *left_pointer, const void *right_pointer)
{
    return locations_are_equal(left_pointer, right_pointer);
}

void locations_init(struct locations *pool, uint64_t *last_number)
{
    *pool = (struct locations){.items = g_ptr_array_new_with_free_func(g_free),
                               .shared = g_hash_table_new(hash_shared, are_same),
                               .copies = g_hash_table_new(NULL, NULL),
                               .frames = g_array_new(false, false, sizeof(struct source_frame)),
                               .texts = g_string_chunk_new(1 << 12)};
    pool->last_number = last_number;
}

void locations_finish(struct locations *pool)
{
    g_hash_table_unref(pool->shared);
    g_hash_table_unref(pool->copies);
    g_array_unref(pool->frames);
    g_ptr_array_unref(pool->items);
    g_string_chunk_free(pool->texts);
}

static const char *keep(struct locations *pool, const char *text)
{
    if (!text)
        return NULL;
    return g_utf8_validate(text, -1, NULL) ? g_string_chunk_insert_const(pool->texts, text)
                                           : text_keep_valid(pool->texts, text);
}

/* Each text of a module comes again and again, and finding one by its address spares reading it. */
static const char *keep_lasting(struct locations *pool, const char *text)
{
    const char *kept = text ? g_hash_table_lookup(pool->copies, text) : NULL;
    if (text && !kept) {
        kept = keep(pool, text);
        g_hash_table_insert(pool->copies, (void *)(uintptr_t)text, (void *)(uintptr_t)kept);
    }
    return kept;
}

/* The model's texts are the pool's already. */
static struct location *copy(struct locations *pool, const struct location *model)
{
    const size_t frames_size = model->frame_count * sizeof *model->frames;
    struct location *location = g_malloc(sizeof *location + frames_size);
    *location = *model;
    location->number = ++*pool->last_number;
    location->frames = memcpy(location + 1, model->frames, frames_size);
    g_ptr_array_add(pool->items, location);
    pool->weight += BYTES_PER_LOCATION + (size_t)model->frame_count * BYTES_PER_FRAME;
    return location;
}

static const struct location *share(struct locations *pool, const struct location *model)
{
    struct location *location = g_hash_table_lookup(pool->shared, model);
    if (!location) {
        location = copy(pool, model);
        g_hash_table_add(pool->shared, location);
    }
    return location;
}

const struct location *locations_add(struct locations *pool, const struct location *model)
{
    struct source_frame *frames = (void *)g_array_set_size(pool->frames, model->frame_count)->data;
    for (uint32_t i = 0; i < model->frame_count; i++) {
        frames[i] = model->frames[i];
        frames[i].function = keep_lasting(pool, frames[i].function);
        frames[i].file = keep_lasting(pool, frames[i].file);
    }
    struct location kept = *model;
    kept.module = keep_lasting(pool, model->module);
    kept.build_id = keep_lasting(pool, model->build_id);
    kept.frames = frames;
    return model->address ? copy(pool, &kept) : share(pool, &kept);
}

const struct location *locations_intern(struct locations *pool, const char *name,
                                        const char *module, enum code_origin origin)
{
    const struct source_frame frame = {.function = keep(pool, name)};
    const struct location model = {
        .module = keep(pool, module), .origin = origin, .frame_count = 1, .frames = &frame};
    return share(pool, &model);
}

const struct location *locations_intern_listed(struct locations *pool, struct listed_code *code,
                                               enum code_origin origin)
{
    if (code->location)
        return code->location;
    /* Most such names are free text, in which an @ starts no symbol version. */
    g_autofree char *demangled =
        demangle_is_mangled(code->name) ? demangle(code->name, DEMANGLE_NAME) : NULL;
    g_autofree char *name = g_strconcat(demangled ? demangled : code->name,
                                        origin == CODE_OF_KERNEL ? KERNEL_MARK : NULL, NULL);
    code->location = locations_intern(pool, name, code->module, origin);
    return code->location;
}

const struct location *locations_intern_unnamed(struct locations *pool, const char *module,
                                                enum code_origin origin)
{
    if (!module || module[0] == '[')
        return locations_intern(pool, module ? module : UNKNOWN_FRAME, module, origin);
    g_autofree char *file = g_path_get_basename(module);
    g_autofree char *name = g_strconcat("[", file, "]", NULL);
    return locations_intern(pool, name, module, origin);
}
