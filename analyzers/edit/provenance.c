#include "analyzers/edit/provenance.h"

#include <inttypes.h>

void provenance_init(struct provenance *provenance, const struct inputs *inputs)
{
    *provenance = (struct provenance){.has_folder = inputs_have_folder(inputs),
                                      .failure = failure_noted_among(inputs)};
}

void provenance_finish(struct provenance *provenance)
{
    g_free(provenance->failure);
    g_free(provenance->earlier_edits);
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        g_free(provenance->conditions[i]);
}

static void keep_first(char **kept, const char *text)
{
    if (!*kept)
        *kept = g_strdup(text);
}

/* False if the fact is no condition. */
static bool add_condition(struct provenance *provenance, const struct fact *fact)
{
    for (size_t i = 0; i < CONDITION_COUNT; i++) {
        char **kept = &provenance->conditions[i];
        if (strcmp(fact->key, condition_keys[i]) != 0)
            continue;
        const bool differs = *kept && strcmp(*kept, fact->text) != 0;
        g_free(*kept);
        *kept = g_strdup(differs ? CONDITION_MIXED : fact->text);
        return true;
    }
    return false;
}

/* The status of a child that failed would become that of the whole copy. */
static bool is_copied_as_it_is(const struct provenance *provenance, const struct fact *fact)
{
    if (strcmp(fact->key, FACT_EXIT_STATUS) == 0)
        return !provenance->failure && strcmp(fact->text, "0") == 0;
    return !fact->is_literal &&
           !(provenance->drops_command_line && strcmp(fact->key, FACT_RECORDED_WITH) == 0);
}

void provenance_add_profile(struct provenance *provenance, const struct profile *profile,
                            bool keeps_all_facts, struct builder *builder)
{
    if (!provenance->has_folder)
        keep_first(&provenance->failure, failure_of_process(profile));
    for (unsigned i = 0; i < profile->facts->len; i++) {
        const struct fact *fact = &g_array_index(profile->facts, struct fact, i);
        if (strcmp(fact->key, FACT_WHY_INCOMPLETE) == 0)
            builder_add_doubt(builder, BUILDER_INCOMPLETE, fact->text);
        else if (strcmp(fact->key, FACT_WHY_INVALID) == 0)
            builder_add_doubt(builder, BUILDER_INVALID, fact->text);
        else if (strcmp(fact->key, "edited") == 0)
            keep_first(&provenance->earlier_edits, fact->text);
        else if (strcmp(fact->key, MM_FACT_WARNING) == 0)
            builder_add_doubt(builder, BUILDER_WARNING, fact->text);
        else if (!add_condition(provenance, fact) && keeps_all_facts &&
                 is_copied_as_it_is(provenance, fact))
            builder_describe(builder, fact->key, fact->text);
    }
}

void provenance_write(struct provenance *provenance, const struct data_quality *data_quality,
                      bool is_truncated, const char *edits, struct builder *builder)
{
    builder_add_lost(builder, data_quality->lost);
    builder_describe_number(builder, MM_FACT_OVERWRITTEN, data_quality->overwritten);
    builder_describe_number(builder, MM_FACT_SAMPLE_TOTALS,
                            data_quality->overwritten && data_quality->samples.count &&
                                !data_quality->lacks_totals);
    if (data_quality->is_incomplete)
        builder_add_doubt(builder, BUILDER_INCOMPLETE,
                          "it was copied from a profile that was damaged");
    if (is_truncated)
        builder_add_doubt(builder, BUILDER_INCOMPLETE, "it was truncated");
    if (data_quality->is_invalid)
        builder_add_doubt(builder, BUILDER_INVALID, "a counter failed");
    builder_describe(builder, MM_FACT_SAMPLER, sampler_name(data_quality->sampler));
    g_autofree char *dropped = g_strdup_printf("%" PRIu64, data_quality->dropped);
    builder_describe(builder, MM_FACT_DROPPED_COUNT, data_quality->dropped ? dropped : NULL);
    builder_describe(builder, FACT_EXIT_STATUS, provenance->failure);
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        builder_describe(builder, condition_keys[i], provenance->conditions[i]);

    const char *earlier = provenance->earlier_edits;
    g_autofree char *all = edits && earlier ? g_strconcat(earlier, "; then ", edits, NULL)
                                            : g_strdup(edits ? edits : earlier);
    builder_describe(builder, "edited", all);
}

void provenance_write_costs(const struct profile *profile, struct builder *builder)
{
    if (!unit_is_clock(&profile->unit))
        builder_describe(builder, "unit", profile->unit.name);
    if (profile->offer == OFFER_PHASES)
        builder_describe(builder, MM_FACT_COSTS, MM_COSTS_PHASES);
    builder_describe_number(builder, MM_FACT_HOOK_INSIDE, profile->hook_cost.inside);
    builder_describe_number(builder, MM_FACT_HOOK_OUTSIDE, profile->hook_cost.outside);
    builder_describe_number(builder, MM_FACT_SUMMED_HOOK_INSIDE, profile->summed_hook_cost.inside);
    builder_describe_number(builder, MM_FACT_SUMMED_HOOK_OUTSIDE,
                            profile->summed_hook_cost.outside);
    if (profile->cost_source != COSTS_OF_SAMPLES)
        return;
    builder_describe(builder, MM_FACT_COSTS, MM_COSTS_OF_SAMPLES);
    builder_describe(builder, MM_FACT_SAMPLE_PERIOD, profile->has_every_event ? "1" : NULL);
    if (profile->has_waits && unit_is_time(&profile->cost_unit))
        return;
    builder_describe(builder, MM_FACT_SAMPLE_COUNTER, profile->cost_unit.counter);
    builder_describe(builder, MM_FACT_SAMPLE_UNIT, profile->cost_unit.name);
}

void provenance_copy(const struct profile *profile, struct builder *builder)
{
    struct provenance provenance = {0};
    const struct data_quality data_quality = {.lost = profile->lost,
                                              .overwritten = profile->overwritten,
                                              .is_incomplete = profile->is_incomplete,
                                              .is_invalid = profile->is_invalid};
    provenance_add_profile(&provenance, profile, true, builder);
    provenance_write_costs(profile, builder);
    provenance_write(&provenance, &data_quality, false, NULL, builder);
    provenance_finish(&provenance);
}
