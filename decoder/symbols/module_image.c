/* A function is named by its symbol, as every engine names it. Failing that come the debug
 * information, stubs, the symbols of assembly, and last the start of its unwind entry. Lines and
 * inlined calls come from Go's table or from DWARF. */
#include "decoder/symbols/module_image.h"

#include <inttypes.h>

#include "decoder/demangle/demangle.h"
#include "decoder/dwarf/debug_info.h"
#include "decoder/dwarf/sections.h"
#include "decoder/elf/assembly.h"
#include "decoder/elf/go_table.h"
#include "decoder/elf/stubs.h"
#include "decoder/symbols/resolver.h"

enum {
    BYTES_PER_FUNCTION = 96,
    /* The pages of a mapped file count as the process's memory, although they are only a cache.
     * They are given back whenever the tables have grown by this much, or this many symbols were
     * read, each of which brings in the pages around it. */
    GROWTH_BETWEEN_RELEASES = 2 << 20,
    SYMBOLS_BETWEEN_RELEASES = 128,
};

struct module_image {
    struct cached_binary *entry;
    struct binary *binary;
    unsigned users;
    bool was_overwritten;
    struct unpacking *unpacking; /* until the functions are read */
    struct functions *functions; /* the next two are read with these */
    struct go_table *go_table;
    struct debug_info *debug_info;
    struct unwind_table unwind_table;
    GArray *unwind_entries; /* where the table has no index */
    GArray *stubs;
    struct assembly *assembly;
    GStringChunk *names; /* those that no table holds */
    size_t weight_at_release;
    unsigned symbols_read; /* since that release */
    struct unwind_rules *unwind_rules;
};

static void free_image(void *pointer)
{
    struct module_image *image = pointer;
    debug_sections_end(image->unpacking, false);
    unwind_rules_free(image->unwind_rules);
    g_clear_pointer(&image->names, g_string_chunk_free);
    assembly_free(image->assembly);
    g_clear_pointer(&image->stubs, g_array_unref);
    g_clear_pointer(&image->unwind_entries, g_array_unref);
    debug_info_close(image->debug_info);
    g_free(image->go_table);
    functions_free(image->functions);
    g_free(image);
}

struct binary_cache *module_images_create(void)
{
    return binary_cache_create(free_image);
}

struct module_image *module_image_acquire(struct cached_binary *entry)
{
    struct module_image *image = entry->data;
    if (!image) {
        entry->data = image = g_new(struct module_image, 1);
        *image = (struct module_image){.entry = entry, .binary = entry->binary};
        /* A recording may name more binaries than a process may have descriptors. */
        binary_drop_descriptor(image->binary);
    }
    image->users++;
    return image;
}

void module_image_release(struct binary_cache *images, struct module_image *image)
{
    if (image && --image->users == 0)
        binary_cache_remove(images, image->entry);
}

static bool check_intact(struct module_image *image)
{
    image->was_overwritten = image->was_overwritten || !binary_is_intact(image->binary);
    return !image->was_overwritten;
}

void module_image_prefetch(struct module_image *image)
{
    if (image->functions || image->unpacking || !check_intact(image))
        return;
    const struct binary *file = debug_info_find_file(image->binary);
    image->unpacking = file ? debug_sections_begin(file) : NULL;
}

static void read_tables(struct module_image *image)
{
    module_image_prefetch(image);
    image->names = g_string_chunk_new(1 << 10);
    image->functions = functions_read_in_place(image->binary);
    image->go_table = go_table_open(image->binary);
    debug_sections_end(g_steal_pointer(&image->unpacking), true);
    image->debug_info = debug_info_open(image->binary, image->functions);
}

struct code_range module_image_find_unwind_entry(struct module_image *image, uint64_t address)
{
    if (!image->unwind_table.binary)
        image->unwind_table = unwind_table_find(image->binary);
    if (image->unwind_table.index.size)
        return unwind_table_look_up(&image->unwind_table, address);
    if (!image->unwind_entries)
        image->unwind_entries = unwind_table_list(image->binary);
    const struct code_range *entry = code_ranges_find(
        image->unwind_entries->data, image->unwind_entries->len, sizeof *entry, address);
    return entry ? *entry : (struct code_range){0};
}

/* Takes over a text from g_malloc. */
static const char *hold(struct module_image *image, char *name)
{
    const char *kept = g_string_chunk_insert_const(image->names, name);
    g_free(name);
    return kept;
}

static const char *name_symbol(struct module_image *image, const char *symbol, const char *suffix)
{
    g_autofree char *demangled = demangle(symbol, DEMANGLE_NAME);
    return hold(image, g_strconcat(demangled, suffix, NULL));
}

static const char *name_by_function(struct module_image *image, uint64_t address)
{
    struct function *function = functions_find(image->functions, address);
    if (function && address - function->code.address >= MAX(function->code.size, 1))
        return name_symbol(image, function->symbol, ".cold");
    image->symbols_read += function && !function->name;
    return function ? function_name(function) : NULL;
}

static const char *name_by_other_symbol(struct module_image *image, uint64_t address, uint64_t *end)
{
    /* Assembly often gives a symbol no size, but does say how to unwind its code. */
    const struct code_range entry = module_image_find_unwind_entry(image, address);
    *end = MIN(*end, entry.size ? entry.address + entry.size : address + 1);
    struct function *sizeless = entry.size ? functions_find(image->functions, entry.address) : NULL;
    if (sizeless && !sizeless->code.size)
        return function_name(sizeless);
    if (!image->stubs)
        image->stubs = stubs_read(image->binary, image->functions);
    const struct stub *stub =
        code_ranges_find(image->stubs->data, image->stubs->len, sizeof *stub, address);
    code_ranges_limit(image->stubs->data, image->stubs->len, sizeof *stub, address, end);
    if (stub)
        return name_symbol(image, stub->symbol, "@plt");
    if (!image->assembly)
        image->assembly = assembly_read(image->binary);
    const char *symbol = assembly_find(image->assembly, address, end);
    return symbol ? name_symbol(image, symbol, "") : NULL;
}

static const char *name_by_extent(struct module_image *image, const char *file_name,
                                  uint64_t address)
{
    const struct code_range entry = module_image_find_unwind_entry(image, address);
    return entry.size ? hold(image, g_strdup_printf("%s+0x%" PRIx64, file_name, entry.address))
                      : NULL;
}

/* `frames` is empty, or has the lines that are known. */
static void set_outermost(GArray *frames, const char *name)
{
    g_array_set_size(frames, name ? MAX(frames->len, 1) : 0);
    for (guint i = 0; i < frames->len; i++) {
        struct source_frame *frame = &g_array_index(frames, struct source_frame, i);
        if (i + 1 == frames->len)
            frame->function = name;
        else if (!frame->function)
            frame->function = UNKNOWN_FRAME;
    }
}

static void read_frames(struct module_image *image, const char *file_name, uint64_t address,
                        GArray *frames, uint64_t *end)
{
    functions_limit(image->functions, address, end);
    const char *name = name_by_function(image, address);
    if (!name)
        name = name_by_other_symbol(image, address, end);
    if (!(image->go_table && go_table_find(image->go_table, address, frames, end)) &&
        image->debug_info)
        debug_info_find(image->debug_info, address, !name, frames, end);
    if (!name && frames->len)
        name = g_array_index(frames, struct source_frame, frames->len - 1).function;
    set_outermost(frames, name ? name : name_by_extent(image, file_name, address));
}

void module_image_find_frames(struct module_image *image, const char *file_name, uint64_t address,
                              GArray *frames, uint64_t *end)
{
    if (!check_intact(image))
        return;
    if (!image->functions)
        read_tables(image);
    read_frames(image, file_name, address, frames, end);
    if (!check_intact(image))
        g_array_set_size(frames, 0);
    const size_t weight = module_image_weight(image);
    if (weight - image->weight_at_release > GROWTH_BETWEEN_RELEASES ||
        image->symbols_read >= SYMBOLS_BETWEEN_RELEASES) {
        image->weight_at_release = weight;
        image->symbols_read = 0;
        binary_release_pages(image->binary);
    }
}

bool module_image_was_overwritten(const struct module_image *image)
{
    return image->was_overwritten;
}

size_t module_image_weight(const struct module_image *image)
{
    return binary_weight(image->binary) +
           (image->functions ? image->functions->count * BYTES_PER_FUNCTION : 0) +
           (image->debug_info ? debug_info_weight(image->debug_info) : 0);
}

const struct binary *module_image_binary(const struct module_image *image)
{
    return image->binary;
}

const struct frame_rule *module_image_find_rule(struct module_image *image, unsigned machine,
                                                uint64_t offset)
{
    if (image->binary->header.e_machine != machine)
        return NULL;
    if (!image->unwind_rules)
        image->unwind_rules = unwind_rules_create(image->binary);
    return unwind_rules_find(image->unwind_rules, offset);
}
