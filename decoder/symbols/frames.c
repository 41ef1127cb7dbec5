/* Interns frames. Their texts are interned first, so a frame is compared by its pointers. */
#include "decoder/symbols/frames.h"

#include "decoder/elf/demangle.h"
#include "decoder/hash.h"

static int compare_starts(const void *left_pointer, const void *right_pointer)
{
    const struct listed_code *left = left_pointer, *right = right_pointer;
    return (left->start > right->start) - (left->start < right->start);
}

void listed_code_sort(GArray *list)
{
    g_array_sort(list, compare_starts);
}

static guint hash_frame(const void *pointer)
{
    const struct frame *frame = pointer;
    return (guint)hash_to_bits((uint64_t)(uintptr_t)frame->name * 31 + (uintptr_t)frame->module,
                               32);
}

static gboolean are_equal(const void *left_pointer, const void *right_pointer)
{
    const struct frame *left = left_pointer, *right = right_pointer;
    return left->name == right->name && left->module == right->module &&
           left->origin == right->origin;
}

void frames_init(struct frames *frames)
{
    frames->items = g_ptr_array_new_with_free_func(g_free);
    frames->numbers = g_hash_table_new(hash_frame, are_equal);
    frames->texts = g_string_chunk_new(1 << 14);
}

void frames_finish(struct frames *frames)
{
    g_hash_table_unref(frames->numbers);
    g_ptr_array_unref(frames->items);
    g_string_chunk_free(frames->texts);
}

uint32_t frames_intern(struct frames *frames, const char *name, const char *module,
                       enum code_origin origin)
{
    const struct frame frame = {text_keep_valid(frames->texts, name),
                                module ? text_keep_valid(frames->texts, module) : NULL, origin};
    void *number;
    if (g_hash_table_lookup_extended(frames->numbers, &frame, NULL, &number))
        return GPOINTER_TO_UINT(number);
    void *kept = g_memdup2(&frame, sizeof frame);
    g_hash_table_insert(frames->numbers, kept, GUINT_TO_POINTER(frames->items->len));
    g_ptr_array_add(frames->items, kept);
    return frames->items->len - 1;
}

uint32_t frames_intern_listed(struct frames *frames, struct listed_code *code,
                              enum code_origin origin)
{
    if (code->frame != NO_FRAME)
        return code->frame;
    /* Most such names are free text, in which an @ starts no symbol version. */
    const char *name = code->name;
    const bool is_mangled =
        name[0] == '_' && name[1] && strchr("ZRD", name[1]) && !strpbrk(name, " @");
    g_autofree char *demangled = is_mangled ? demangle(name, DEMANGLE_NAME) : NULL;
    code->frame = frames_intern(frames, demangled ? demangled : name, code->module, origin);
    return code->frame;
}

uint32_t frames_intern_unnamed(struct frames *frames, const char *module, enum code_origin origin)
{
    if (!module || module[0] == '[')
        return frames_intern(frames, module ? module : UNKNOWN_FRAME, module, origin);
    g_autofree char *file = g_path_get_basename(module);
    g_autofree char *name = g_strconcat("[", file, "]", NULL);
    return frames_intern(frames, name, module, origin);
}
