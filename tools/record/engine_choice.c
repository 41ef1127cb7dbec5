/* Intervals come from the first of these that applies: the exact counter, hooks, probes, the
 * program's own scopes. The sampler runs where none does, and beside any of them on request. Where
 * it runs alone, its samples choose probes for the phases. */
#include "tools/record/engine_choice.h"

#include <stdlib.h>

#include "decoder/elf/libraries.h"
#include "recorder/hooks/protocol.h"
#include "tools/record/base/message.h"
#include "tools/record/counter_check.h"
#include "tools/record/sampler/tasks/sample_source.h"

static enum recorder_use find_recorder_use(const struct record_request *request)
{
    g_autofree char *path = request->process ? NULL : g_find_program_in_path(request->command[0]);
    struct binary *binary = path ? binary_open(path, NULL) : NULL;
    const enum recorder_use use = binary ? libraries_find_recorder(binary) : RECORDER_UNUSED;
    binary_close(binary);
    return use;
}

/* libmmrec records by itself, once the environment names a folder. */
static void *check_scopes(const struct record_request *request, GError **error)
{
    (void)error;
    const char *command = request->command[0];
    if (find_recorder_use(request) == RECORDER_LINKED)
        return g_strdup_printf("%s links libmmrec, but opened no profile", command);
    return g_strdup_printf("%s did not use libmmrec; add MMREC_SCOPE to it and link it with "
                           "`pkg-config --libs mmrec`",
                           command);
}

static char *explain_lack_of_scopes(void *explanation)
{
    return g_strdup(explanation);
}

const struct engine scopes_engine = {
    .subject = "scopes",
    .check = check_scopes,
    .explain_empty = explain_lack_of_scopes,
    .destroy = g_free,
};

static bool add(struct engine_choice *choice, const struct engine *engine,
                const struct record_request *request, GError **error)
{
    void *state = engine->check(request, error);
    if (state)
        choice->engines[choice->count++] = (struct chosen_engine){engine, state};
    return state;
}

/* Hooks record the whole run, so they are not the default for a part of it. */
static bool may_use_hooks(const struct record_request *request)
{
    return !request->no_hooks && !request->no_probes && !request->probe_option &&
           !request->process && (!request->duration || request->sample);
}

static bool try_hooks(struct engine_choice *choice, const struct record_request *request,
                      GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (add(choice, &hooks_engine, request, &failure) || !failure)
        return true;
    if (request->hooks)
        return FAIL(error, failure->code, "cannot use the function hooks: %s", failure->message);
    say("cannot use the function hooks: %s. Going on as with --no-hooks", failure->message);
    return true;
}

/* A command whose children have scopes may use a counter that takes no samples. */
static bool can_sample_counter(const struct record_request *request)
{
    g_autoptr(GError) refusal = NULL;
    void *source = perf_event_source.create(request, &refusal);
    if (source)
        perf_event_source.destroy(source);
    else if (!request->process)
        say("%s. Only the program's own scopes are recorded", refusal->message);
    return !refusal || request->process;
}

static bool choose_intervals(struct engine_choice *choice, const struct record_request *request,
                             GError **error)
{
    if (counter_is_exact(request->counter))
        return add(choice, &exact_engine, request, error);
    if (may_use_hooks(request) && !try_hooks(choice, request, error))
        return false;
    if (choice->count)
        return true;

    const enum recorder_use use = find_recorder_use(request);
    if (!probe_settings_name_nothing(&request->probes)) {
        g_autoptr(GError) failure = NULL;
        if (add(choice, &probes_engine, request, &failure))
            return true;
        if (failure) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        choice->lacks_probes = true;
    } else if (use == RECORDER_LINKED && !request->no_probes) {
        choice->why_not_sampled = "it links libmmrec, so it was not sampled; add --sample";
    } else if (!request->no_probes && (!request->probes.counter || request->sample ||
                                       (use == RECORDER_UNUSED && can_sample_counter(request)))) {
        return true;
    }
    return request->process || add(choice, &scopes_engine, request, error);
}

/* Counting for probes takes a counter on every CPU, so only an option of theirs asks for that. */
static bool add_phases(struct engine_choice *choice, const struct record_request *request,
                       GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!choice->count && !request->no_probes &&
        (!request->probes.counter || request->probe_option))
        add(choice, &phases_engine, request, &failure);
    if (failure)
        g_propagate_error(error, g_error_copy(failure));
    return !failure;
}

/* The watcher comes first, so that it finishes before another engine rewrites the profiles. */
static void add_watcher(struct engine_choice *choice, const struct record_request *request)
{
    if (!add(choice, &watcher_engine, request, NULL))
        return;
    const struct chosen_engine watcher = choice->engines[choice->count - 1];
    memmove(choice->engines + 1, choice->engines, (choice->count - 1) * sizeof watcher);
    choice->engines[0] = watcher;
}

static bool check_saving(const struct engine_choice *choice, const struct record_request *request,
                         GError **error)
{
    FOR_EACH_ENGINE (chosen, choice) {
        const struct engine *engine = chosen->engine;
        const char *option = request->keep_last && !engine->snapshot    ? "--keep-last"
                             : request->period && !engine->close_period ? "--every"
                                                                        : NULL;
        if (option && engine != &scopes_engine) /* the service saves for that */
            return FAIL(error, ENOTSUP, "%s does not work with %s; leave it out", option,
                        engine->subject);
    }
    return true;
}

bool engine_choice_init(struct engine_choice *choice, const struct record_request *request,
                        GError **error)
{
    *choice = (struct engine_choice){0};
    unsetenv(MMREC_HOOKS_VARIABLE); /* an outer mmrec may have set it */
    if (!choose_intervals(choice, request, error))
        return false;
    const struct engine *first = choice->engines[0].engine;
    if (request->probes.counter && (first == &scopes_engine || first == &hooks_engine) &&
        !counter_check_for_command(request->counter, error))
        return false;
    /* Scopes alone do not end with --duration. */
    if (!choice->count || request->sample || (request->duration && choice->why_not_sampled)) {
        choice->why_not_sampled = NULL;
        if (!add_phases(choice, request, error) || !add(choice, &sampler_engine, request, error))
            return false;
    }
    if (!check_saving(choice, request, error))
        return false;
    if (request->triggers.count && choice->engines[0].engine == &sampler_engine)
        say("samples set off no trigger, so --trigger needs scopes, hooks or probes");
    add_watcher(choice, request);
    return true;
}

void engine_choice_finish(struct engine_choice *choice)
{
    FOR_EACH_ENGINE (chosen, choice)
        if (chosen->engine->destroy)
            chosen->engine->destroy(chosen->state);
    choice->count = 0;
}
