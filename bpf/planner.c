/* Caches modules, numbers their sites, and sets the budgets of automatically chosen functions. */
#include "bpf/planner.h"

#include <stdlib.h>

#include "counters/clock.h"
#include "decoder/elf/binary_cache.h"

enum {
    SHARD_SIZE = 16,
    /* Without uprobe_multi, every site takes tens of milliseconds to attach and detach. */
    MOST_PROBES_WITH_PERF_LINKS = 32,

    /* The functions of a module share a number of hits, and then a rate of hits per second. A call
     * is two hits of some microseconds each. */
    SHARED_ALLOWANCE = 400000,
    LEAST_ALLOWANCE = 128,
    MOST_ALLOWANCE = 20000,
    SHARED_RATE = 50000,
    LEAST_RATE = 4,
    MOST_RATE = 5000,
};

bool planner_init(struct planner *planner, const struct probe_settings *settings, GError **error)
{
    *planner = (struct planner){
        .modules = g_ptr_array_new_with_free_func((GDestroyNotify)probed_module_destroy),
        .sites = g_ptr_array_new(),
        .tally_shards = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
        .problems = g_ptr_array_new_with_free_func(g_free),
        .binaries = binary_cache_create(NULL),
        .tallies_by_label = g_hash_table_new(g_str_hash, g_str_equal),
        .operand_count = 1,
    };
    g_ptr_array_add(planner->tally_shards, g_ptr_array_new()); /* the helpers' */
    return probe_choice_init(&planner->choice, settings, error);
}

void planner_finish(struct planner *planner)
{
    probe_choice_finish(&planner->choice);
    g_hash_table_unref(planner->tallies_by_label);
    g_ptr_array_unref(planner->sites);
    g_ptr_array_unref(planner->tally_shards);
    g_ptr_array_unref(planner->problems);
    g_ptr_array_unref(planner->modules);
    binary_cache_destroy(planner->binaries);
}

static void destroy_shard(void *pointer)
{
    struct shard *shard = pointer;
    g_ptr_array_unref(shard->probes);
    g_free(shard);
}

static struct shard *create_shard(struct probed_module *module)
{
    struct shard *shard = g_new(struct shard, 1);
    *shard = (struct shard){module, g_ptr_array_new()};
    g_ptr_array_add(module->shards, shard);
    return shard;
}

static uint32_t publish_operands(struct planner *planner, const void *operands, uint32_t count)
{
    memcpy(planner->kernel->operands + planner->operand_count, operands,
           count * sizeof(struct operand));
    planner->operand_count += count;
    return planner->operand_count - count;
}

static bool has_room_for(const struct planner *planner, const struct probe *probe)
{
    return planner->sites->len + probe->sites->len <= MOST_SITES &&
           planner->operand_count + probe->sites->len + MOST_CAPTURES <= MOST_OPERANDS &&
           planner->tally_shards->len < MOST_TALLIES;
}

static void publish(struct planner *planner, struct probe *probe, struct shard *shard)
{
    for (guint i = 0; i < probe->sites->len; i++) {
        struct site *site = &g_array_index(probe->sites, struct site, i);
        site->number = planner->sites->len;
        g_ptr_array_add(planner->sites, site);
        struct site_rule *rule = &planner->kernel->site_rules[site->number];
        *rule = (struct site_rule){
            .tally = probe->tally, .roles = site->roles, .condition = site->condition};
        if (site->jump)
            rule->jump = publish_operands(planner, site->jump, 1);
        if (site->captures) {
            rule->captures = (uint8_t)site->captures->len;
            rule->first_capture = publish_operands(planner, site->captures->data, rule->captures);
        }
    }
    g_ptr_array_add(shard->probes, probe);
}

static void publish_helpers(struct planner *planner, struct probed_module *module)
{
    module->shards = g_ptr_array_new_with_free_func(destroy_shard);
    module->loader = create_shard(module);
    module->unwinding = create_shard(module);
    for (guint i = 0; i < module->helpers->len; i++) {
        struct probe *probe = module->helpers->pdata[i];
        if (has_room_for(planner, probe))
            publish(planner, probe,
                    probe->type == PROBE_LOADER ? module->loader : module->unwinding);
    }
}

struct probed_module *planner_open(struct planner *planner, const char *route, const char *path)
{
    g_autoptr(GError) error = NULL;
    struct cached_binary *entry = binary_cache_open(planner->binaries, route, path, &error);
    /* Without an entry the path is no regular file, or its process has just ended. */
    if (!entry)
        return NULL;
    if (error && error->code != EINVAL)
        g_ptr_array_add(planner->problems, g_strdup_printf("skipped %s: %s", path, error->message));
    if (entry->binary && !entry->data) {
        entry->data = probed_module_create(entry->binary);
        g_ptr_array_add(planner->modules, entry->data);
        if (planner->kernel)
            publish_helpers(planner, entry->data);
    }
    return entry->data;
}

struct probed_module *planner_open_path(struct planner *planner, const char *path)
{
    char real[PATH_MAX];
    return path && realpath(path, real) ? planner_open(planner, real, real) : NULL;
}

/* Functions of one label share a tally, so that they are dropped together, in every process. */
static uint32_t find_tally(struct planner *planner, const struct probe *probe, unsigned sharers)
{
    uint32_t number =
        GPOINTER_TO_UINT(g_hash_table_lookup(planner->tallies_by_label, probe->label));
    if (number)
        return number;
    number = planner->tally_shards->len;
    g_ptr_array_add(planner->tally_shards, g_ptr_array_new());
    g_hash_table_insert(planner->tallies_by_label, probe->label, GUINT_TO_POINTER(number));
    if (planner->choice.is_automatic)
        planner->kernel->tallies[number] = (struct tally){
            .since = mmrec_monotonic_now(),
            .allowance = CLAMP(SHARED_ALLOWANCE / sharers, LEAST_ALLOWANCE, MOST_ALLOWANCE),
            .period = 1000000000 / CLAMP(SHARED_RATE / sharers, LEAST_RATE, MOST_RATE),
        };
    return number;
}

/* Markers first, then functions from the largest down. */
static int compare_worth(const void *left, const void *right)
{
    const struct probe *first = *(struct probe *const *)left,
                       *second = *(struct probe *const *)right;
    if (first->type != second->type)
        return first->type == PROBE_MARKER ? -1 : 1;
    return (first->size < second->size) - (first->size > second->size);
}

static void limit_for_perf_links(GPtrArray *probes)
{
    g_ptr_array_sort(probes, compare_worth);
    g_autoptr(GHashTable) left_out = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = probes->len; i-- > 0;) {
        struct probe *probe = probes->pdata[i];
        if (i >= MOST_PROBES_WITH_PERF_LINKS)
            g_hash_table_add(left_out, probe->label);
        if (!probe->refusal && g_hash_table_contains(left_out, probe->label))
            probe->refusal = g_strdup_printf("without uprobe_multi, which came with Linux 6.6, "
                                             "only %d functions of a file are probed; choose "
                                             "fewer with -f",
                                             MOST_PROBES_WITH_PERF_LINKS);
    }
}

static void publish_probes(struct planner *planner, struct probed_module *module)
{
    if (!planner->kernel->has_multiple_links)
        limit_for_perf_links(module->probes);
    guint shard_size = !planner->choice.is_automatic         ? G_MAXUINT
                       : planner->kernel->has_multiple_links ? SHARD_SIZE
                                                             : 1;
    struct shard *shard = NULL;
    for (guint i = 0; i < module->probes->len; i++) {
        struct probe *probe = module->probes->pdata[i];
        if (!probe->refusal && !has_room_for(planner, probe))
            probe->refusal = g_strdup("the collector's tables are full; choose fewer with -f");
        if (probe->refusal)
            continue;
        if (!shard || shard->probes->len == shard_size)
            shard = create_shard(module);
        probe->tally = find_tally(planner, probe, module->probes->len);
        g_ptr_array_add(planner->tally_shards->pdata[probe->tally], shard);
        publish(planner, probe, shard);
    }
}

bool planner_choose(struct planner *planner, struct probed_module *module,
                    const struct probed_module *program)
{
    if (planner->choice.is_automatic && !probed_module_belongs_to(module, program))
        return false;
    if (module->probes)
        return true;
    if (module->refusal) {
        g_ptr_array_add(planner->problems,
                        g_strdup_printf("skipped %s: %s", module->binary->path, module->refusal));
        module->probes = g_ptr_array_new();
        return true;
    }
    module->probes = probe_choice_make_probes(&planner->choice, module->binary, module->is_runtime);
    if (planner->kernel)
        publish_probes(planner, module);
    return true;
}

bool planner_has_dropped(const struct planner *planner, const struct probe *probe)
{
    return planner->kernel->tallies[probe->tally].is_hot;
}
