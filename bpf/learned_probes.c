#include "bpf/learned_probes.h"

enum {
    MOST_FUNCTIONS = 512, /* of a module */
    /* Without uprobe_multi each probe takes a tenth of a second to remove, which mmrec's exit waits
     * for. This is for the whole recording. */
    MOST_PERF_LINKS = 12,
};

/* A probe changes a byte of code. A program that generates code may copy its own. */
static bool may_have_probes(const struct process_image *image)
{
    const struct probed_module *program = image->program;
    return program && !program->is_shell && !program->generates_code && !image->uses_mmrec &&
           !program->uses_mmrec;
}

static void add_needed(const struct process_image *image, const struct probed_module *module,
                       GHashTable *needed)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, image->mapped);
    for (void *other; g_hash_table_iter_next(&iterator, &other, NULL);)
        for (char **name = module->needed; *name; name++)
            if (g_str_has_prefix(((struct probed_module *)other)->name, *name) &&
                g_hash_table_add(needed, other))
                add_needed(image, other, needed);
}

/* A library from dlopen() may be closed, written over and opened again before its probes have gone.
 */
static bool stays_loaded(const struct process_image *image, const struct probed_module *module)
{
    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
    if (module != image->program)
        add_needed(image, image->program, needed);
    return module == image->program || g_hash_table_contains(needed, module);
}

bool learned_probes_suit(const struct process_image *image, const struct probed_module *module)
{
    return module && may_have_probes(image) && !module->is_runtime && !module->refusal &&
           !module->checks_itself && stays_loaded(image, module);
}

static struct shard *plan(struct planner *planner, struct probed_module *module, uint64_t address)
{
    const struct functions *functions = probed_module_functions(module);
    struct function *function = functions_find(functions, address);
    const bool is_wanted = function && function->code.address == address &&
                           address != module->binary->header.e_entry &&
                           g_hash_table_size(module->learned) < MOST_FUNCTIONS;
    struct probe *probe =
        is_wanted ? probe_choice_make_learned(&planner->choice, module->binary, functions, function)
                  : NULL;
    g_hash_table_insert(module->learned, GSIZE_TO_POINTER(address), probe);
    return probe ? planner_add_learned(planner, module, probe) : NULL;
}

struct shard *learned_probes_add(struct planner *planner, struct process_image *image,
                                 struct probed_module *module, uint64_t address)
{
    if (!image->program || !learned_probes_suit(image, module))
        return NULL;
    const bool is_tried = g_hash_table_contains(module->learned, GSIZE_TO_POINTER(address));
    struct shard *shard = is_tried ? NULL : plan(planner, module, address);
    if (module->shards->len && !g_ptr_array_find(image->program->learned_modules, module, NULL)) {
        g_ptr_array_add(image->program->learned_modules, module);
        return module->shards->pdata[module->shards->len - 1];
    }
    return shard;
}

/* A debugger would take the changed byte for the original. */
void learned_probes_link(struct linker *linker, struct process_image *image, struct shard *shard)
{
    if (!may_have_probes(image) || !image->program->learned_modules->len ||
        process_image_is_traced(image))
        return;
    for (guint i = 0; i < image->program->learned_modules->len; i++) {
        struct probed_module *module = image->program->learned_modules->pdata[i];
        /* The kernel would put the probes into whatever the file holds now. */
        if (!module->binary || !binary_is_intact(module->binary) ||
            !binary_has_same_head(module->binary))
            continue;
        if (!g_ptr_array_find(image->modules, module, NULL))
            g_ptr_array_add(image->modules, module);
        for (guint j = 0; j < module->shards->len; j++) {
            struct shard *each = module->shards->pdata[j];
            if ((each == shard || !g_hash_table_contains(image->links, each)) &&
                (linker->planner->kernel->has_multiple_links ||
                 linker->shard_links < MOST_PERF_LINKS))
                linker_link_shard(linker, image, each);
        }
    }
}

const struct probe *learned_probes_find(const struct planner *planner,
                                        const struct process_image *image,
                                        const struct probed_module *module, uint64_t address)
{
    const struct probe *probe = g_hash_table_lookup(module->learned, GSIZE_TO_POINTER(address));
    return probe && !probe->refusal && !planner_is_hot(planner, probe) && may_have_probes(image) &&
                   g_ptr_array_find(image->modules, module, NULL)
               ? probe
               : NULL;
}

void learned_probes_review(struct linker *linker, struct process_image *image)
{
    process_image_find_modules(image, linker->planner);
    if (image->program)
        image->program->generates_code |= image->has_generated_code;
    if (!may_have_probes(image))
        linker_unlink(linker, image);
}
