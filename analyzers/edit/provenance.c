/* What a new profile says of where it came from. */
#include "analyzers/edit/provenance.h"

enum {
    WARNING_LIMIT = 10
};

void provenance_init(struct provenance *provenance, const struct inputs *inputs)
{
    *provenance = (struct provenance){.has_folder = inputs_have_folder(inputs),
                                      .failure = failure_noted_among(inputs)};
    names_init(&provenance->warnings);
}

void provenance_finish(struct provenance *provenance)
{
    g_free(provenance->failure);
    g_free(provenance->earlier_edits);
    g_free(provenance->why_incomplete);
    g_free(provenance->why_invalid);
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        g_free(provenance->conditions[i]);
    names_finish(&provenance->warnings);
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
    return !fact->is_literal;
}

void provenance_add_profile(struct provenance *provenance, const struct profile *profile,
                            struct draft *draft)
{
    if (!provenance->has_folder)
        keep_first(&provenance->failure, failure_of_process(profile));
    for (unsigned i = 0; i < profile->facts->len; i++) {
        const struct fact *fact = &g_array_index(profile->facts, struct fact, i);
        if (strcmp(fact->key, FACT_WHY_INCOMPLETE) == 0)
            keep_first(&provenance->why_incomplete, fact->text);
        else if (strcmp(fact->key, FACT_WHY_INVALID) == 0)
            keep_first(&provenance->why_invalid, fact->text);
        else if (strcmp(fact->key, "edited") == 0)
            keep_first(&provenance->earlier_edits, fact->text);
        else if (strcmp(fact->key, "warning") == 0)
            names_intern(&provenance->warnings, fact->text);
        else if (!add_condition(provenance, fact) && draft && is_copied_as_it_is(provenance, fact))
            draft_describe(draft, fact->key, fact->text);
    }
}

static void describe(struct draft *draft, const char *name, const char *value)
{
    if (value)
        draft_describe(draft, name, value);
}

/* A profile has room for one warning. */
static void write_warnings(const struct names *warnings, struct draft *draft)
{
    const uint32_t count = names_count(warnings);
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0; i < MIN(count, WARNING_LIMIT); i++)
        g_string_append_printf(text, "%s%s", i ? "; " : "", names_text(warnings, i));
    if (count > WARNING_LIMIT)
        g_string_append_printf(text, "; and %u more", count - WARNING_LIMIT);
    describe(draft, "warning", count ? text->str : NULL);
}

void provenance_write(struct provenance *provenance, const struct coverage *coverage,
                      bool is_truncated, const char *edits, struct draft *draft)
{
    mmrec_profiler_add_lost(draft->profiler, coverage->lost);
    if (coverage->is_incomplete)
        keep_first(&provenance->why_incomplete, "it was copied from a profile that was damaged");
    if (is_truncated)
        keep_first(&provenance->why_incomplete, "it was truncated");
    if (coverage->is_invalid)
        keep_first(&provenance->why_invalid, "a counter failed");
    describe(draft, "incomplete", provenance->why_incomplete);
    describe(draft, "invalid", provenance->why_invalid);
    describe(draft, FACT_EXIT_STATUS, provenance->failure);
    for (size_t i = 0; i < CONDITION_COUNT; i++)
        describe(draft, condition_keys[i], provenance->conditions[i]);
    write_warnings(&provenance->warnings, draft);

    const char *earlier = provenance->earlier_edits;
    g_autofree char *all = edits && earlier ? g_strconcat(earlier, "; then ", edits, NULL)
                                            : g_strdup(edits ? edits : earlier);
    describe(draft, "edited", all);
}
