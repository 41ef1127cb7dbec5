#include "tools/record/ended/interval_folding.h"

#include "analyzers/edit/event_copier.h"
#include "analyzers/edit/provenance.h"
#include "decoder/model/sums.h"
#include "recorder/format/event.h"
#include "tools/record/base/folder.h"
#include "tools/record/ended/interval_totals.h"

struct folding {
    const struct folding_rules *rules;
    struct builder *builder;
    struct interval_totals *totals;
    struct event_copier *copier;
    struct provenance provenance;
    uint64_t processes;
    uint64_t let_go; /* events that rings held */
};

static bool is_programs_event(const struct profile *profile, const struct event *event)
{
    const struct kind *kind = catalog_kind(profile->catalog, event->kind);
    return !kind->is_overhead &&
           (event->type != EVENT_VALUE || kind->value_meaning != VALUE_AMOUNT);
}

/* A trailer has every scope that was left open, however short, and nobody has paid for those. */
static bool admit_unfinished(struct mmrec_budget *budget, const struct event *event)
{
    if (event->end - event->start < mmrec_budget_slow_threshold(budget, budget->size))
        return false;
    budget->kept += 3 * (uint64_t)MMREC_EVENT_SIZE;
    return true;
}

/* This pass also meets the threads and their names. */
static void copy_slow_intervals(struct folding *folding, struct profile *profile, uint64_t offset,
                                bool is_totals)
{
    const bool has_ring = folding->rules->is_of_rings || (profile->sums && profile->sums->is_whole);
    event_copier_begin_profile(folding->copier, profile);
    profile_rewind(profile, FORWARD);
    for (struct batch batch; profile_read(profile, &batch);) {
        for (struct event *event = batch.events; event < batch.events + batch.count; event++) {
            folding->let_go += has_ring && is_programs_event(profile, event);
            if (has_ring || event->type != EVENT_INTERVAL || !event->is_summed ||
                event->start > event->end || event->end + offset > MM_LAST_TIME ||
                (event->is_unfinished && !is_totals &&
                 !admit_unfinished(folding->rules->budget, event)))
                continue;
            event->start += offset;
            event->end += offset;
            event_copier_add(folding->copier, event);
        }
    }
    event_copier_end_profile(folding->copier, NULL);
}

/* The totals have the hooks' cost as a stack, so the profile gets none for readers to take out. */
static void describe_costs(const struct profile *profile, struct builder *builder)
{
    struct profile without_hooks = *profile;
    without_hooks.hook_cost = without_hooks.summed_hook_cost = (struct hook_cost){0};
    provenance_write_costs(&without_hooks, builder);
    builder_describe(builder, FACT_PROBES, profile_find_fact(profile, FACT_PROBES));
}

static bool fold_profile(void *context, struct profile *profile, GError **error)
{
    struct folding *folding = context;
    const uint64_t offset = unit_is_clock(&profile->unit)
                                ? profile->process.monotonic_start - folding->rules->start
                                : 0;
    if (!folding->processes)
        describe_costs(profile, folding->builder);
    folding->processes += 1 + data_quality_of(profile).folded_processes;
    provenance_add_profile(&folding->provenance, profile, false, folding->builder);
    copy_slow_intervals(folding, profile, offset, profile_find_fact(profile, MM_FACT_PROCESSES));
    return interval_totals_add(folding->totals, profile, offset, error);
}

bool interval_folding_fill(void *rules, const GPtrArray *paths, struct builder *builder,
                           GError **error)
{
    struct inputs inputs;
    inputs_init(&inputs);
    inputs.is_skimmed = inputs.choice.uses_intervals = true;
    /* A child's failure is not the command's. */
    struct folding folding = {rules, builder, interval_totals_create(&inputs.catalog),
                              event_copier_create(builder, true, NULL),
                              .provenance.has_folder = true};
    bool is_read = true;
    for (guint i = 0; is_read && i < paths->len; i++)
        is_read = inputs_add(&inputs, paths->pdata[i], error);
    is_read = is_read && inputs_visit(&inputs, fold_profile, &folding, error);
    if (is_read) {
        interval_totals_write(folding.totals, builder);
        inputs.data_quality.overwritten += folding.let_go;
        builder_describe_number(builder, MM_FACT_SUMMED_BELOW, inputs.data_quality.overwritten > 0);
        builder_describe_number(builder, MM_FACT_PROCESSES, folding.processes);
        provenance_write(&folding.provenance, &inputs.data_quality, false, NULL, builder);
    }
    provenance_finish(&folding.provenance);
    event_copier_destroy(folding.copier);
    interval_totals_destroy(folding.totals);
    inputs_finish(&inputs);
    return is_read;
}
