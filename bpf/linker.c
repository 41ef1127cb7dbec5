/* Makes one link for each shard of each module that an image has mapped. */
#include "bpf/linker.h"

#include <errno.h>

#include "bpf/links.h"

enum {
    KERNEL_ENOTSUPP = 524
};

struct linking {
    struct image *image;
    struct linker *linker;
    const struct binary *binary;
    GArray *links;
};

static int link_sites(const struct linking *linking, struct probe **probes, size_t count,
                      bool is_for_returns, GArray *links)
{
    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) semaphores = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) cookies = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint32_t serial = ++linking->linker->last_serial;
    for (size_t i = 0; i < count; i++) {
        for (guint j = 0; j < probes[i]->sites->len; j++) {
            const struct site *site = &g_array_index(probes[i]->sites, struct site, j);
            uint64_t offset, cookie = COOKIE(site->number, serial);
            if (site->is_uretprobe != is_for_returns ||
                !binary_address_to_offset(linking->binary, site->address, &offset))
                continue;
            g_array_append_val(offsets, offset);
            g_array_append_val(semaphores, site->semaphore);
            g_array_append_val(cookies, cookie);
        }
    }
    struct link_request request = {
        .process = linking->image->process,
        .file = linking->binary->descriptor,
        .is_for_returns = is_for_returns,
        .count = offsets->len,
        .offsets = (void *)offsets->data,
        .semaphores = (void *)semaphores->data,
        .cookies = (void *)cookies->data,
    };
    return links_create(linking->linker->planner->kernel, &request, links);
}

/* One instruction that the kernel refuses fails a whole link, so halving finds its function. */
static void link_probes(const struct linking *linking, struct probe **probes, size_t count)
{
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(int));
    int failure = link_sites(linking, probes, count, true, links);
    if (!failure)
        failure = link_sites(linking, probes, count, false, links);
    if (!failure) {
        g_array_append_vals(linking->links, links->data, links->len);
        return;
    }
    links_close(linking->linker->closer, links);
    if (failure == ESRCH)
        return;
    if (failure != KERNEL_ENOTSUPP && failure != ENOTSUP && failure != ENOEXEC &&
        failure != EINVAL) {
        linking->image->failure = failure;
    } else if (count == 1) {
        probes[0]->refusal = g_strdup("the kernel refuses to probe one of its instructions");
    } else {
        link_probes(linking, probes, count / 2);
        link_probes(linking, probes + count / 2, count - count / 2);
    }
}

/* The new link is there before the old one goes, so that no call slips through. */
static void replace_link(struct linker *linker, struct image *image, struct shard *shard)
{
    g_autoptr(GPtrArray) probes = g_ptr_array_new();
    for (guint i = 0; i < shard->probes->len; i++) {
        struct probe *probe = shard->probes->pdata[i];
        if (!probe->refusal && !planner_has_dropped(linker->planner, probe))
            g_ptr_array_add(probes, probe);
    }
    struct linking linking = {image, linker, shard->module->binary,
                              g_array_new(FALSE, FALSE, sizeof(int))};
    link_probes(&linking, (struct probe **)probes->pdata, probes->len);
    GArray *old = g_hash_table_lookup(image->links, shard);
    if (old)
        links_close(linker->closer, old);
    g_hash_table_insert(image->links, shard, linking.links);
}

void linker_relink(struct linker *linker, struct image *image, struct shard *shard)
{
    if (g_hash_table_contains(image->links, shard))
        replace_link(linker, image, shard);
}

static void ensure_link(struct linker *linker, struct image *image, struct shard *shard)
{
    if (shard->probes->len && !g_hash_table_contains(image->links, shard))
        replace_link(linker, image, shard);
}

/* Returns whether that made any link. */
static bool link_module(struct linker *linker, struct image *image, struct module *module)
{
    if (!planner_choose(linker->planner, module, image->program) || !module->probes->len)
        return false;
    if (!g_ptr_array_find(image->modules, module, NULL))
        g_ptr_array_add(image->modules, module);
    guint earlier = g_hash_table_size(image->links);
    for (guint i = 0; i < module->shards->len; i++)
        ensure_link(linker, image, module->shards->pdata[i]);
    return g_hash_table_size(image->links) > earlier;
}

/* The kernel ties a probe to an inode and an offset, and keeps a copy of the instruction. So the
 * probes of a library that was closed must be gone before a new version is written over it. */
static void unlink_unmapped(struct linker *linker, struct image *image)
{
    guint earlier = g_hash_table_size(image->links);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, image->links);
    for (void *shard, *links; g_hash_table_iter_next(&iterator, &shard, &links);) {
        if (!g_hash_table_contains(image->mapped, ((struct shard *)shard)->module)) {
            links_close(linker->closer, links);
            g_hash_table_iter_remove(&iterator);
        }
    }
    if (g_hash_table_size(image->links) < earlier) {
        links_finish_closer(linker->closer);
        linker->closer = links_start_closer();
    }
}

bool linker_link(struct linker *linker, struct image *image)
{
    unlink_unmapped(linker, image);
    guint count;
    g_autofree struct module **modules =
        (struct module **)g_hash_table_get_keys_as_array(image->mapped, &count);
    for (guint i = 0; linker->planner->choice.is_automatic && i < count; i++)
        image->has_own_scopes |= modules[i]->uses_mmrec;
    if (image->has_own_scopes) {
        linker_unlink(linker, image);
        g_ptr_array_set_size(image->modules, 0);
        return false;
    }
    for (guint i = 0; i < count; i++)
        ensure_link(linker, image, modules[i]->loader);
    bool has_new_probes = false;
    for (guint i = 0; i < count; i++)
        has_new_probes |= link_module(linker, image, modules[i]);
    for (guint i = 0; image->modules->len && i < count; i++)
        ensure_link(linker, image, modules[i]->unwinding);
    return has_new_probes;
}

void linker_unlink(struct linker *linker, struct image *image)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, image->links);
    for (void *links; g_hash_table_iter_next(&iterator, NULL, &links);)
        links_close(linker->closer, links);
    g_hash_table_remove_all(image->links);
}
