/* Texts are interned first, so labels are compared by their pointers. */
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

static guint hash_label(const void *pointer)
{
    const struct location *label = pointer;
    return (guint)hash_to_bits(
        (uint64_t)(uintptr_t)label->frames->function * 31 + (uintptr_t)label->module, 32);
}

static gboolean are_same_label(const void *left_pointer, const void *right_pointer)
{
    const struct location *left = left_pointer, *right = right_pointer;
    return left->frames->function == right->frames->function && left->module == right->module &&
           left->origin == right->origin;
}

void locations_init(struct locations *pool, uint64_t *last_number)
{
    *pool = (struct locations){.items = g_ptr_array_new_with_free_func(g_free),
                               .labels = g_hash_table_new(hash_label, are_same_label),
                               .texts = g_string_chunk_new(1 << 12)};
    pool->last_number = last_number;
}

void locations_finish(struct locations *pool)
{
    g_hash_table_unref(pool->labels);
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

static struct location *copy(struct locations *pool, const struct location *model)
{
    struct location *location =
        g_malloc(sizeof *location + model->frame_count * sizeof *model->frames);
    struct source_frame *frames = (void *)(location + 1);
    for (uint32_t i = 0; i < model->frame_count; i++) {
        frames[i] = model->frames[i];
        frames[i].function = keep(pool, frames[i].function);
        frames[i].file = keep(pool, frames[i].file);
    }
    *location = *model;
    location->number = ++*pool->last_number;
    location->module = keep(pool, model->module);
    location->build_id = keep(pool, model->build_id);
    location->frames = frames;
    g_ptr_array_add(pool->items, location);
    pool->weight += BYTES_PER_LOCATION + (size_t)model->frame_count * BYTES_PER_FRAME;
    return location;
}

const struct location *locations_add(struct locations *pool, const struct location *model)
{
    return copy(pool, model);
}

const struct location *locations_intern(struct locations *pool, const char *name,
                                        const char *module, enum code_origin origin)
{
    const struct source_frame frame = {.function = keep(pool, name)};
    const struct location model = {
        .module = keep(pool, module), .origin = origin, .frame_count = 1, .frames = &frame};
    struct location *label = g_hash_table_lookup(pool->labels, &model);
    if (!label) {
        label = copy(pool, &model);
        g_hash_table_add(pool->labels, label);
    }
    return label;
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
