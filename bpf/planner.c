/* Caches modules, numbers their sites, and sets the budgets of the probes that mmrec chose. */
#include "bpf/planner.h"

#include <stdlib.h>

#include "counters/clock.h"
#include "decoder/elf/binary_cache.h"

enum {

    /* Without uprobe_multi, every site takes tens of milliseconds to attach and detach. */
    MOST_PROBES_WITH_PERF_LINKS = 32,
    MOST_OPEN_FILES = 256,

    /* The hits that a probe may have at once, and the nanoseconds in which it earns another. A call
     * is two hits of some microseconds each. */
    LEARNED_ALLOWANCE = 64,
    LEARNED_PERIOD = 5 * 1000 * 1000,
    /* Other code may pass a return address. The user's functions are worth more such hits. */
    RETURN_ALLOWANCE = 1000,
    RETURN_PERIOD = 200 * 1000,
};

static void destroy_shard(void *pointer)
{
    struct shard *shard = pointer;
    g_ptr_array_unref(shard->probes);
    g_free(shard);
}

bool planner_init(struct planner *planner, const struct probe_settings *settings, GError **error)
{
    *planner = (struct planner){
        .modules = g_ptr_array_new_with_free_func((GDestroyNotify)probed_module_destroy),
        .sites = g_ptr_array_new(),
        .tally_shards = g_ptr_array_new(),
        .shards = g_ptr_array_new_with_free_func(destroy_shard),
        .problems = g_ptr_array_new_with_free_func(g_free),
        .binaries = binary_cache_create(NULL),
        .entries = g_ptr_array_new(),

        .operand_count = 1,
    };
    g_ptr_array_add(planner->tally_shards, NULL); /* for RETURN_REQUESTED */
    return probe_choice_init(&planner->choice, settings, error);
}

void planner_finish(struct planner *planner)
{
    probe_choice_finish(&planner->choice);
    g_ptr_array_unref(planner->shards);
    g_ptr_array_unref(planner->sites);
    g_ptr_array_unref(planner->tally_shards);
    g_ptr_array_unref(planner->problems);
    g_ptr_array_unref(planner->modules);
    g_ptr_array_unref(planner->entries);
    binary_cache_destroy(planner->binaries);
}

static struct shard *create_shard(struct planner *planner, struct probed_module *module)
{
    struct shard *shard = g_new(struct shard, 1);
    *shard = (struct shard){module, g_ptr_array_new()};
    g_ptr_array_add(planner->shards, shard);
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
           planner->operand_count + probe->sites->len + 2 * MOST_CAPTURES <= MOST_OPERANDS &&
           planner->tally_shards->len < MOST_TALLIES;
}

/* The values of a return follow a site's own captures. */
static void publish_captures(struct planner *planner, const struct site *site,
                             struct site_rule *rule)
{
    const GArray *results = rules_list_results(planner->choice.rules);
    if (site->captures) {
        rule->captures = (uint8_t)site->captures->len;
        rule->first_capture = publish_operands(planner, site->captures->data, rule->captures);
    }
    if (!site_has_result(site) || !results->len)
        return;
    if (site->captures || !planner->first_result)
        planner->first_result = publish_operands(planner, results->data, results->len);
    if (!site->captures)
        rule->first_capture = planner->first_result;
    rule->captures = (uint8_t)(rule->captures + results->len);
}

static bool publish(struct planner *planner, struct probe *probe, struct shard *shard)
{
    if (!probe->refusal && !has_room_for(planner, probe))
        probe->refusal = g_strdup("the collector's tables are full; choose fewer with -f");
    if (probe->refusal)
        return false;
    probe->tally = planner->tally_shards->len;
    g_ptr_array_add(planner->tally_shards, shard);
    for (guint i = 0; i < probe->sites->len; i++) {
        struct site *site = &g_array_index(probe->sites, struct site, i);
        site->number = planner->sites->len;
        g_ptr_array_add(planner->sites, site);
        struct site_rule *rule = &planner->kernel->site_rules[site->number];
        *rule = (struct site_rule){.tally = probe->tally,
                                   .own_start = (int32_t)(probe->address - site->address),
                                   .own_size = (uint32_t)probe->size,
                                   .roles = site->roles,
                                   .watches_return = site->watches_return ? WATCH_ALL : WATCH_NONE,
                                   .condition = site->condition};
        if (site->jump)
            rule->jump = publish_operands(planner, site->jump, 1);
        publish_captures(planner, site, rule);
    }
    g_ptr_array_add(shard->probes, probe);
    return true;
}

static void set_budget(const struct planner *planner, const struct probe *probe, uint64_t allowance,
                       uint64_t period)
{
    planner->kernel->tallies[probe->tally] =
        (struct tally){.since = mmrec_monotonic_now(), .allowance = allowance, .period = period};
}

static void publish_helpers(struct planner *planner, struct probed_module *module)
{
    module->loader = create_shard(planner, module);
    module->unwinding = create_shard(planner, module);
    for (guint i = 0; i < module->helpers->len; i++) {
        struct probe *probe = module->helpers->pdata[i];
        publish(planner, probe, probe->type == PROBE_LOADER ? module->loader : module->unwinding);
    }
}

struct shard *planner_add_helpers(struct planner *planner, struct probed_module *module,
                                  struct probe *const *probes, size_t count)
{
    const bool is_learned = planner->choice.is_learned;
    struct shard *shard = create_shard(planner, module);
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(module->helpers, probes[i]);
        if (publish(planner, probes[i], shard) && probes[i]->type == PROBE_RETURN)
            set_budget(planner, probes[i], is_learned ? LEARNED_ALLOWANCE : RETURN_ALLOWANCE,
                       is_learned ? LEARNED_PERIOD : RETURN_PERIOD);
    }
    return shard;
}

static void add_module(struct planner *planner, struct cached_binary *entry)
{
    struct probed_module *module = entry->data = probed_module_create(entry->binary);
    for (guint i = 0; i < planner->entries->len; i++) {
        const struct cached_binary *other = planner->entries->pdata[i];
        module->has_overwritten |= other->version.device == entry->version.device &&
                                   other->version.inode == entry->version.inode;
    }
    g_ptr_array_add(planner->modules, module);
    g_ptr_array_add(planner->entries, entry);
    if (planner->kernel && !planner->choice.is_learned)
        publish_helpers(planner, module);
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
    if (entry->binary && !entry->data)
        add_module(planner, entry);
    return entry->data;
}

void planner_close_unused(struct planner *planner, GHashTable *used)
{
    for (guint i = 0; i < planner->entries->len;) {
        struct cached_binary *entry = planner->entries->pdata[i];
        struct probed_module *module = entry->data;
        struct stat status;
        const bool is_deleted = fstat(entry->binary->descriptor, &status) == 0 && !status.st_nlink;
        if (g_hash_table_contains(used, module) ||
            (!is_deleted && planner->entries->len <= MOST_OPEN_FILES)) {
            i++;
            continue;
        }
        g_clear_pointer(&module->functions, functions_free);
        module->binary = NULL;
        g_ptr_array_remove_index(planner->entries, i);
        binary_cache_remove(planner->binaries, entry);
    }
}

struct probed_module *planner_open_path(struct planner *planner, const char *path)
{
    char real[PATH_MAX];
    return path && realpath(path, real) ? planner_open(planner, real, real) : NULL;
}

/* Markers first, then main, then functions from the largest down. */
static int compare_worth(const void *left, const void *right)
{
    const struct probe *first = *(struct probe *const *)left,
                       *second = *(struct probe *const *)right;
    if (first->type != second->type)
        return first->type == PROBE_MARKER ? -1 : 1;
    const int mains = (strcmp(second->label, "main") == 0) - (strcmp(first->label, "main") == 0);
    return mains ? mains : (first->size < second->size) - (first->size > second->size);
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

static struct shard *add_shard(struct planner *planner, struct probed_module *module)
{
    g_ptr_array_add(module->shards, create_shard(planner, module));
    return module->shards->pdata[module->shards->len - 1];
}

void planner_choose(struct planner *planner, struct probed_module *module)
{
    if (module->probes)
        return;
    if (module->refusal) {
        g_ptr_array_add(planner->problems,
                        g_strdup_printf("skipped %s: %s", module->binary->path, module->refusal));
        module->probes = g_ptr_array_new();
        return;
    }
    module->probes = probe_choice_make_probes(&planner->choice, module->binary, module->is_runtime);
    if (!planner->kernel)
        return;
    if (!planner->kernel->has_multiple_links)
        limit_for_perf_links(module->probes);
    struct shard *shard = add_shard(planner, module);
    for (guint i = 0; i < module->probes->len; i++)
        publish(planner, module->probes->pdata[i], shard);
}

struct shard *planner_add_learned(struct planner *planner, struct probed_module *module,
                                  struct probe *probe)
{
    if (!module->probes)
        module->probes = g_ptr_array_new_with_free_func((GDestroyNotify)probe_destroy);
    g_ptr_array_add(module->probes, probe);
    /* With one link for all its probes, a new process has them soonest. */
    struct shard *shard = module->shards->len && planner->kernel->has_multiple_links
                              ? module->shards->pdata[0]
                              : add_shard(planner, module);
    if (!publish(planner, probe, shard))
        return NULL;
    set_budget(planner, probe, LEARNED_ALLOWANCE, LEARNED_PERIOD);
    return shard;
}

bool planner_is_hot(const struct planner *planner, const struct probe *probe)
{
    return planner->kernel->tallies[probe->tally].is_hot;
}

const struct site *planner_find_site(const struct planner *planner, const struct hit *hit)
{
    if (hit->roles & (ROLE_BLOCKED | ROLE_PREEMPTED | ROLE_PAUSED | ROLE_THREAD_END))
        return NULL;
    const struct site *site = planner->sites->pdata[hit->site];
    return site->probe->refusal ? NULL : site;
}
