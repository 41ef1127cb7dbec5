#include "bpf/return_sites.h"

#include <bpf/bpf.h>

#include "bpf/sites/sites.h"

/* For each image. Every address takes a link, and a refused one has held a thread in vain. */
enum {
    MOST_ADDRESSES = 512,
    MOST_WITH_PERF_LINKS = 16
};

static struct code_range find_function(struct probed_module *module, uint64_t address)
{
    const struct unwind_table table = unwind_table_find(module->binary);
    const struct code_range range = unwind_table_look_up(&table, address);
    const struct function *function =
        range.size ? NULL : functions_find(probed_module_functions(module), address);
    return function ? function->code : range;
}

static struct shard *find_shard(struct planner *planner, struct probed_module *module,
                                uint64_t address)
{
    void *shard = NULL;
    if (module->refusal ||
        g_hash_table_lookup_extended(module->returns, GSIZE_TO_POINTER(address), NULL, &shard))
        return shard;
    struct probe *probe =
        sites_find_return(module->binary, find_function(module, address), address);
    shard = probe ? planner_add_helpers(planner, module, &probe, 1) : NULL;
    g_hash_table_insert(module->returns, GSIZE_TO_POINTER(address), shard);
    return shard;
}

void return_sites_place(struct linker *linker, struct process_image *image,
                        const struct notice *notice, struct probed_module *module, uint64_t address)
{
    struct planner *planner = linker->planner;
    void *key = GSIZE_TO_POINTER(notice->return_address);
    const guint most = planner->kernel->has_multiple_links ? MOST_ADDRESSES : MOST_WITH_PERF_LINKS;
    if (!g_hash_table_contains(image->returns, key) && g_hash_table_size(image->returns) < most) {
        struct shard *shard = module ? find_shard(planner, module, address) : NULL;
        if (shard)
            linker_link_shard(linker, image, shard);
        const GArray *links = shard ? g_hash_table_lookup(image->links, shard) : NULL;
        g_hash_table_insert(image->returns, key, links && links->len ? shard : NULL);
    } else if (!g_hash_table_contains(image->returns, key)) {
        planner->kernel->site_rules[notice->subject].watches_return = WATCH_KNOWN;
    }
    const struct shard *shard = g_hash_table_lookup(image->returns, key);
    const uint32_t tally =
        shard ? ((const struct probe *)shard->probes->pdata[0])->tally : RETURN_REFUSED;
    bpf_map_update_elem(planner->kernel->returns,
                        &(struct return_key){image->number, notice->return_address}, &tally,
                        BPF_ANY);
}

bool return_sites_are_at(const struct process_image *image, uint64_t return_address)
{
    return g_hash_table_lookup(image->returns, GSIZE_TO_POINTER(return_address));
}

void return_sites_forget_unlinked(const struct planner *planner, struct process_image *image)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, image->returns);
    for (void *address, *shard; g_hash_table_iter_next(&iterator, &address, &shard);) {
        if (shard && !g_hash_table_contains(image->links, shard)) {
            bpf_map_delete_elem(planner->kernel->returns,
                                &(struct return_key){image->number, GPOINTER_TO_SIZE(address)});
            g_hash_table_iter_remove(&iterator);
        }
    }
}
