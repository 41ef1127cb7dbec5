#include "analyzers/gate/run_validation.h"

#include <inttypes.h>

#define REFUSE(error, ...) FAIL(error, ERROR_NOT_COMPARABLE, __VA_ARGS__)

bool run_validation_check_command(const struct run *run, GError **error)
{
    return !run->failure ||
           REFUSE(error, "the command recorded in %s %s; make it succeed, and record it again",
                  run->name, run->failure);
}

static bool has_costs(const struct run *run)
{
    for (unsigned i = 0; i < run->programs->len; i++)
        if (run_program(run, i)->costs->len || run_program(run, i)->functions)
            return run->total > 0;
    return false;
}

bool run_validation_check_whole(const struct run *run, GError **error)
{
    if (run->is_saved)
        return FAIL(error, ERROR_NOT_A_PROFILE,
                    "%s is a summary, which does not say how it was counted; name the recording",
                    run->name);
    if (run->source == COSTS_OF_CALLS)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "%s holds only the totals of functions, which can be negative and add up over "
                    "reruns; compare it with mmprof diff",
                    run->name);
    if (!run_validation_check_command(run, error))
        return false;
    if (run->data_quality.is_invalid)
        return REFUSE(error, "%s is invalid, because its counter failed; record it again",
                      run->name);
    if (run->data_quality.is_incomplete)
        return REFUSE(error, "%s is incomplete; record it again, and let every process end",
                      run->name);
    if (run->data_quality.lost)
        return REFUSE(error, "%s lost %" PRIu64 " of its events; record it again, with fewer %s",
                      run->name, run->data_quality.lost,
                      run->source == COSTS_OF_SAMPLES ? "samples" : "scopes");
    if (run->data_quality.lacks_periods)
        return REFUSE(error,
                      "%s has lost its oldest periods; record it with a higher --max-periods",
                      run->name);
    if (run->data_quality.lacks_totals)
        return REFUSE(error,
                      "%s has only the events that the recorder kept; name the whole "
                      "recording, and not a snapshot or a range",
                      run->name);
    return !run->mixed_condition ||
           REFUSE(error, "the profiles in %s differ in %s; record them in one go", run->name,
                  run->mixed_condition);
}

bool run_validation_check_costs(const struct run *run, GError **error)
{
    if (run->source == COSTS_OF_SAMPLES && !has_costs(run))
        return FAIL(error, ERROR_NOTHING_THERE,
                    "%s is empty: it has no sample that is not ignored; record for longer",
                    run->name);
    return has_costs(run) ||
           FAIL(error, ERROR_NOTHING_THERE,
                "%s is empty: it has no interval with a cost that is not ignored; add MMREC_SCOPE "
                "to the program, or record it with -f GLOB or --counter exact",
                run->name);
}

/* "with -f 'lex' -f 'parse'", or "without -f". */
static char *spell_globs(const char *option, const char *condition)
{
    if (!condition)
        return g_strconcat("without ", option, NULL);
    GString *text = g_string_new("with");
    g_auto(GStrv) globs = g_strsplit(condition, "\n", -1);
    for (char **glob = globs; *glob; glob++)
        g_string_append_printf(text, " %s '%s'", option, *glob);
    return g_string_free(text, false);
}

static bool check_conditions(const struct run *first, const struct run *second, const char *advice,
                             GError **error)
{
    for (size_t i = 0; i < CONDITION_COUNT; i++) {
        const char *left = first->conditions[i];
        const char *right = second->conditions[i];
        if (g_strcmp0(left, right) == 0)
            continue;
        if (i != CONDITION_CHOSEN && i != CONDITION_EXCLUDED)
            return REFUSE(error, "%s has the %s '%s' but %s has '%s'; %s", first->name,
                          condition_keys[i], left ? left : "unknown", second->name,
                          right ? right : "unknown", advice);
        const char *option = i == CONDITION_CHOSEN ? "-f" : "-x";
        g_autofree char *left_options = spell_globs(option, left);
        g_autofree char *right_options = spell_globs(option, right);
        return REFUSE(error, "%s was recorded %s but %s %s; %s", first->name, left_options,
                      second->name, right_options, advice);
    }
    return true;
}

static bool check_programs(const struct run *first, const struct run *second, GError **error)
{
    for (unsigned i = 0; i < first->programs->len; i++)
        if (!run_find_program(second, run_program(first, i)->title))
            return REFUSE(error,
                          "%s has the program %s but %s does not; each input is one run of the "
                          "same command, so name a recording's folder and not its files",
                          first->name, run_program(first, i)->title, second->name);
    return true;
}

/* A second `make` has nothing left to do, and must not pass for a cheaper run of the first. */
static bool check_processes(const struct run *first, const struct run *second, GError **error)
{
    return !first->processes || !second->processes ||
           strcmp(first->processes, second->processes) == 0 ||
           REFUSE(error,
                  "%s started %s but %s started %s; let every run do the same work, as with "
                  "--prepare 'make clean'",
                  first->name, first->processes, second->name, second->processes);
}

bool run_validation_check_alike(const struct run *first, const struct run *second, GError **error)
{
    return run_check_units(first, second, error) &&
           check_conditions(first, second, "record all runs in one way, on one machine", error) &&
           check_processes(first, second, error) && check_programs(first, second, error) &&
           check_programs(second, first, error);
}

bool run_validation_check_against(const struct run *baseline, const struct run *run, GError **error)
{
    static const char advice[] =
        "record as the baseline was, or move the baseline here with --update --migrate";
    g_autoptr(GError) difference = NULL;
    if (!run_check_units(baseline, run, &difference))
        return REFUSE(error, "%s, or change the baseline's with --update --migrate",
                      difference->message);
    static const char pin_advice[] = "record as the baseline was, with mmrec's --pin and --unpin, "
                                     "or move the baseline here with --update --migrate";
    size_t differing = 0;
    while (differing < CONDITION_COUNT &&
           g_strcmp0(baseline->conditions[differing], run->conditions[differing]) == 0)
        differing++;
    if (!check_conditions(baseline, run, differing == CONDITION_PINNED ? pin_advice : advice,
                          error))
        return false;
    for (unsigned i = 0; i < baseline->programs->len; i++) {
        const struct program *program = run_find_program(run, run_program(baseline, i)->title);
        if (program && program->total)
            return true;
    }
    return REFUSE(error, "%s has costs for none of the programs in %s; %s", run->name,
                  baseline->name, advice);
}

bool run_validation_check_nothing_skipped(const struct run *baseline, const struct run *run,
                                          GError **error)
{
    g_autoptr(GString) skipped = g_string_new(NULL);
    for (unsigned i = 0; i < baseline->programs->len; i++)
        if (!run_find_program(run, run_program(baseline, i)->title))
            g_string_append_printf(skipped, "%s%s", skipped->len ? ", " : "",
                                   run_program(baseline, i)->title);
    return skipped->len == 0 ||
           REFUSE(error,
                  "%s has costs for %s, but %s has none; if it had less to do, reset that with "
                  "--prepare, and if that is intended, accept it with --update",
                  baseline->name, skipped->str, run->name);
}
