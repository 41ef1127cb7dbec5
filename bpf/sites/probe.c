#include "bpf/sites/probe.h"

static void clear_site(void *pointer)
{
    struct site *site = pointer;
    g_free(site->jump);
    if (site->captures)
        g_array_unref(site->captures);
}

struct probe *probe_create(enum probe_type type, const char *label, uint64_t address)
{
    struct probe *probe = g_new0(struct probe, 1);
    probe->type = type;
    probe->label = g_utf8_make_valid(label, -1);
    probe->address = address;
    probe->sites = g_array_new(FALSE, FALSE, sizeof(struct site));
    g_array_set_clear_func(probe->sites, clear_site);
    probe->ranges = g_array_new(FALSE, FALSE, sizeof(struct code_range));
    return probe;
}

void probe_destroy(struct probe *probe)
{
    g_array_unref(probe->sites);
    g_array_unref(probe->ranges);
    g_free(probe->label);
    g_free(probe->symbol);
    g_free(probe->refusal);
    g_free(probe);
}

struct site *probe_add_site(struct probe *probe, uint64_t address)
{
    struct site site = {.probe = probe, .address = address, .condition = ALWAYS};
    g_array_append_val(probe->sites, site);
    return &g_array_index(probe->sites, struct site, probe->sites->len - 1);
}

struct site *probe_site_at(struct probe *probe, uint64_t address)
{
    for (guint i = 0; i < probe->sites->len; i++)
        if (g_array_index(probe->sites, struct site, i).address == address)
            return &g_array_index(probe->sites, struct site, i);
    return probe_add_site(probe, address);
}

bool probe_holds(const struct probe *probe, uint64_t address)
{
    for (guint i = 0; i < probe->ranges->len; i++) {
        const struct code_range *range = &g_array_index(probe->ranges, struct code_range, i);
        if (address - range->address < range->size)
            return true;
    }
    return false;
}
