/* Names the code of mapped files, doing each piece of work when it is first needed. */
#include "decoder/perf/symbols/module.h"

#include "decoder/elf/demangle.h"
#include "decoder/elf/stubs.h"
#include "decoder/perf/symbols/identity.h"
#include "decoder/perf/symbols/unwind_rules.h"

static guint hash_module(const void *pointer)
{
    const struct mapping *mapping = &((const struct module *)pointer)->mapping;
    guint hash = g_direct_hash(mapping->path) + (guint)(mapping->inode * 31 + mapping->generation);
    for (size_t i = 0; i < mapping->build_id.size; i++)
        hash = hash * 33 + mapping->build_id.bytes[i];
    return hash + (mapping->major << 20) + (mapping->minor << 10);
}

static gboolean are_same_file(const void *left_pointer, const void *right_pointer)
{
    const struct mapping *left = &((const struct module *)left_pointer)->mapping;
    const struct mapping *right = &((const struct module *)right_pointer)->mapping;
    return left->path == right->path && left->major == right->major &&
           left->minor == right->minor && left->inode == right->inode &&
           left->generation == right->generation && left->build_id.size == right->build_id.size &&
           memcmp(left->build_id.bytes, right->build_id.bytes, left->build_id.size) == 0;
}

static void free_module(void *pointer)
{
    struct module *module = pointer;
    unwind_rules_free(module->unwind_rules);
    if (module->stubs)
        g_array_unref(module->stubs);
    g_free(module->function_frames);
    functions_free(module->functions);
    binary_close(module->binary);
    g_free(module);
}

GHashTable *modules_create(void)
{
    return g_hash_table_new_full(hash_module, are_same_file, free_module, NULL);
}

/* The kernel's names for anonymous and shared memory look like paths. */
static bool is_file(const char *path)
{
    static const char *const others[] = {"//", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (g_str_has_prefix(path, others[i]))
            return false;
    return path[0] == '/' || strcmp(path, VDSO_PATH) == 0;
}

struct module *modules_intern(GHashTable *modules, struct recording *recording,
                              const struct mapping *mapping)
{
    if (!is_file(mapping->path))
        return NULL;
    struct module key = {.mapping = *mapping, .unnamed_frame = NO_FRAME};
    key.mapping.path = recording_keep(recording, mapping->path);
    key.mapping.build_id.size = MIN(mapping->build_id.size, sizeof mapping->build_id.bytes);
    /* The vdso is no file, but differs with the word size of the process. */
    if (mapping->path[0] == '[')
        key.mapping.inode = mapping->start <= UINT32_MAX;
    struct module *module = g_hash_table_lookup(modules, &key);
    if (!module) {
        module = g_memdup2(&key, sizeof key);
        g_hash_table_add(modules, module);
    }
    return module;
}

struct binary *module_binary(struct module *module, struct recording *recording)
{
    if (!module->was_sought) {
        module->was_sought = true;
        module->binary = identity_open_binary(recording, &module->mapping);
        /* A recording may name more binaries than a process may have descriptors. */
        if (module->binary)
            binary_drop_descriptor(module->binary);
    }
    return module->binary;
}

static uint32_t intern_symbol(struct module *module, struct recording *recording,
                              const char *symbol, const char *suffix)
{
    g_autofree char *demangled = demangle(symbol, DEMANGLE_NAME);
    g_autofree char *name = g_strconcat(demangled, suffix, NULL);
    return frames_intern(&recording->frames, name, module->mapping.path, CODE_OF_USER);
}

static uint32_t intern_function(struct module *module, struct recording *recording,
                                const struct function *function)
{
    uint32_t *known = &module->function_frames[function - module->functions->items];
    if (!*known)
        *known = intern_symbol(module, recording, function->symbol, "") + 1;
    return *known - 1;
}

/* Assembly often gives a symbol no size, but does say how to unwind its code. */
static const struct function *find_sizeless(const struct module *module, uint64_t address)
{
    const struct code_range range = unwind_table_look_up(&module->unwind_table, address);
    const struct function *function =
        range.size ? functions_find(module->functions, range.address) : NULL;
    return function && !function->code.size && function->code.address == range.address ? function
                                                                                       : NULL;
}

uint32_t module_look_up(struct module *module, struct recording *recording, uint64_t offset)
{
    const struct binary *binary = module_binary(module, recording);
    uint64_t address;
    if (!binary || !binary_offset_to_address(binary, offset, &address))
        return NO_FRAME;
    if (!module->functions) {
        module->functions = functions_read(binary);
        module->function_frames = g_new0(uint32_t, module->functions->count);
        module->unwind_table = unwind_table_find(binary);
    }
    const struct function *function = functions_find(module->functions, address);
    if (function && address - function->code.address >= MAX(function->code.size, 1))
        return intern_symbol(module, recording, function->symbol, ".cold");
    if (function || (function = find_sizeless(module, address)))
        return intern_function(module, recording, function);

    if (!module->stubs)
        module->stubs = stubs_read(binary, module->functions);
    const struct stub *stub =
        code_ranges_find(module->stubs->data, module->stubs->len, sizeof *stub, address);
    return stub ? intern_symbol(module, recording, stub->symbol, "@plt") : NO_FRAME;
}

uint32_t module_unnamed_frame(struct module *module, struct recording *recording)
{
    if (module->unnamed_frame == NO_FRAME)
        module->unnamed_frame =
            frames_intern_unnamed(&recording->frames, module->mapping.path, CODE_OF_USER);
    return module->unnamed_frame;
}
