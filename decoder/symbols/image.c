/* Names the code of a binary by its functions, its stubs and the symbols of its assembly. */
#include "decoder/symbols/image.h"

#include <sys/stat.h>

#include "decoder/elf/assembly.h"
#include "decoder/elf/demangle.h"
#include "decoder/elf/stubs.h"
#include "decoder/elf/unwind_table.h"

/* The frame that a function had last, which serves again for the same recorded path. */
struct last_frame {
    const char *module;
    uint32_t number;
};

struct image {
    struct binary *binary;
    struct functions *functions;
    struct last_frame *last_frames;
    GArray *stubs;
    struct assembly *assembly;
    struct unwind_table unwind_table;
    struct unwind_rules *unwind_rules;
};

static void free_image(void *pointer)
{
    struct image *image = pointer;
    unwind_rules_free(image->unwind_rules);
    assembly_free(image->assembly);
    if (image->stubs)
        g_array_unref(image->stubs);
    g_free(image->last_frames);
    functions_free(image->functions);
    binary_close(image->binary);
    g_free(image);
}

GHashTable *images_create(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_image);
}

struct image *images_intern(GHashTable *images, struct binary *binary)
{
    struct stat status;
    g_autofree char *key =
        fstat(binary->descriptor, &status) == 0
            ? g_strdup_printf("%jx %jx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino)
            : g_strdup(binary->path);
    struct image *image = g_hash_table_lookup(images, key);
    if (image) {
        binary_close(binary);
        return image;
    }
    /* A recording may name more binaries than a process may have descriptors. */
    binary_drop_descriptor(binary);
    image = g_new0(struct image, 1);
    image->binary = binary;
    g_hash_table_insert(images, g_steal_pointer(&key), image);
    return image;
}

static uint32_t intern_symbol(struct frames *frames, const char *module, const char *symbol,
                              const char *suffix)
{
    g_autofree char *demangled = demangle(symbol, DEMANGLE_NAME);
    g_autofree char *name = g_strconcat(demangled, suffix, NULL);
    return frames_intern(frames, name, module, CODE_OF_USER);
}

/* The vdso also has its functions under libc's names, by which the two would count as one. */
static const char *choose_symbol(const struct function *function)
{
    for (guint i = 0; function->aliases && i < function->aliases->len; i++)
        if (g_str_has_prefix(function->aliases->pdata[i], "__vdso_"))
            return function->aliases->pdata[i];
    return function->symbol;
}

/* Assembly often gives a symbol no size, but does say how to unwind its code. */
static const struct function *find_sizeless(const struct image *image, uint64_t address)
{
    const struct code_range range = unwind_table_look_up(&image->unwind_table, address);
    const struct function *function =
        range.size ? functions_find(image->functions, range.address) : NULL;
    return function && !function->code.size ? function : NULL;
}

static uint32_t look_up_outside_functions(struct image *image, struct frames *frames,
                                          const char *module, uint64_t address)
{
    if (!image->stubs)
        image->stubs = stubs_read(image->binary, image->functions);
    const struct stub *stub =
        code_ranges_find(image->stubs->data, image->stubs->len, sizeof *stub, address);
    if (stub)
        return intern_symbol(frames, module, stub->symbol, "@plt");
    if (!image->assembly)
        image->assembly = assembly_read(image->binary);
    const char *symbol = assembly_find(image->assembly, address);
    return symbol ? intern_symbol(frames, module, symbol, "") : NO_FRAME;
}

uint32_t image_look_up(struct image *image, struct frames *frames, const char *module,
                       uint64_t offset)
{
    uint64_t address;
    if (!binary_offset_to_address(image->binary, offset, &address))
        return NO_FRAME;
    if (!image->functions) {
        image->functions = functions_read(image->binary);
        image->last_frames = g_new0(struct last_frame, image->functions->count);
        image->unwind_table = unwind_table_find(image->binary);
    }
    const struct function *function = functions_find(image->functions, address);
    if (function && address - function->code.address >= MAX(function->code.size, 1))
        return intern_symbol(frames, module, function->symbol, ".cold");
    if (!function)
        function = find_sizeless(image, address);
    if (function) {
        struct last_frame *last = &image->last_frames[function - image->functions->items];
        if (last->module != module)
            *last = (struct last_frame){module,
                                        intern_symbol(frames, module, choose_symbol(function), "")};
        return last->number;
    }
    return look_up_outside_functions(image, frames, module, address);
}

const struct binary *image_binary(const struct image *image)
{
    return image->binary;
}

const struct frame_rule *image_find_rule(struct image *image, unsigned machine, uint64_t offset)
{
    if (image->binary->header.e_machine != machine)
        return NULL;
    if (!image->unwind_rules)
        image->unwind_rules = unwind_rules_create(image->binary);
    return unwind_rules_find(image->unwind_rules, offset);
}
