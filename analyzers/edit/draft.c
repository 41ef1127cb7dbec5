/* A profile that is being written through libmmrec. */
#include "analyzers/edit/draft.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "decoder/hash.h"
#include "recorder/format.h"
#include "recorder/recording.h"

enum {
    POOL_SIZE = 4 << 20
};

void draft_init(struct draft *draft, const struct catalog *catalog)
{
    *draft = (struct draft){
        .catalog = catalog,
        .labels = g_array_new(false, true, sizeof(mmrec_string)),
        .kinds = g_array_new(false, true, sizeof(mmrec_string)),
        .parts = g_array_new(false, false, sizeof(struct mmrec_string_part)),
        .recent_calls = g_new0(struct recent_call, 1 << DRAFT_RECENT_BITS),
    };
}

void draft_finish(struct draft *draft)
{
    mmrec_profiler_close(draft->profiler);
    if (draft->file)
        fclose(draft->file);
    g_array_unref(draft->labels);
    g_array_unref(draft->kinds);
    g_array_unref(draft->parts);
    g_free(draft->recent_calls);
}

static void note(struct draft *draft, int result)
{
    if (!draft->failure)
        draft->failure = result;
}

bool draft_check(const struct draft *draft, GError **error)
{
    return !draft->failure ||
           FAIL(error, -draft->failure, "cannot write a temporary profile in %s: %s; set TMPDIR",
                g_get_tmp_dir(), g_strerror(-draft->failure));
}

/* The files lose their names at once, so that however the process ends, nothing is left. */
static int open_nameless(struct draft *draft, const struct mmrec_options *options)
{
    g_autofree char *folder = g_build_filename(g_get_tmp_dir(), "mmprof-XXXXXX", NULL);
    if (!g_mkdtemp(folder))
        return -errno;
    g_autofree char *path = g_build_filename(folder, "draft" MM_EXTENSION, NULL);
    g_autofree char *side = g_strconcat(path, MM_SIDE_SUFFIX, NULL);
    int result = mmrec_profiler_open(&draft->profiler, path, options);
    if (result == 0 && !(draft->file = fopen(path, "rbe")))
        result = -errno;
    /* Valgrind dies of joining two mappings of one file, if they were made under different names.
     * A gap in the side file keeps the later ones apart. */
    if (draft->profiler)
        draft->profiler->store.side_size += (uint64_t)sysconf(_SC_PAGESIZE);
    unlink(side);
    unlink(path);
    rmdir(folder);
    return result;
}

bool draft_open(struct draft *draft, const struct process *process, const struct unit *unit,
                GError **error)
{
    /* For 0, libmmrec would put in this process's own id and start. It keeps 32 bits of an id. The
     * date serves as a start that lines up with other profiles whose start is their date. */
    const uint64_t start =
        process->has_monotonic_start ? process->monotonic_start : process->start_time;
    const struct mmrec_options options = {
        .size = sizeof options,
        .counter = unit->counter,
        .flags = MMREC_GIVEN_TIMES | MMREC_NO_FLUSHER | MMREC_REPLACE | MMREC_PLAIN_WRITES,
        .pool_size = POOL_SIZE,
        .program = process->program,
        .command = process->command,
        .start_time = MAX(process->start_time, 1),
        .process_id = UINT64_C(1) << 32 | process->id,
        .monotonic_start = MAX(start, 1),
    };
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    note(draft, open_nameless(draft, &options));
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (strcmp(process->title, process->program) != 0)
        draft_describe(draft, "title", process->title);
    if (!unit_is_clock(unit))
        draft_describe(draft, "unit", unit->name);
    return draft_check(draft, error);
}

void draft_describe(struct draft *draft, const char *name, const char *value)
{
    int result = mmrec_profiler_describe(draft->profiler, name, value);
    /* The names that it refuses are those of facts about the writing, which it states anew. */
    note(draft, result == -EINVAL ? 0 : result);
}

void draft_begin_profile(struct draft *draft)
{
    draft->profile_number++;
}

static mmrec_string store_name(struct draft *draft, GArray *ids, const struct names *names,
                               uint32_t number)
{
    if (number >= ids->len)
        g_array_set_size(ids, number + 1);
    mmrec_string *id = &g_array_index(ids, mmrec_string, number);
    if (!*id)
        *id = mmrec_string_create(draft->profiler, names_text(names, number));
    return *id;
}

static void add_part(struct draft *draft, const char *text, mmrec_string id)
{
    struct mmrec_string_part part = {text, text ? strlen(text) : 0, id};
    g_array_append_val(draft->parts, part);
}

static mmrec_string store_call(struct draft *draft, mmrec_string label, struct profile *profile,
                               const struct event *event)
{
    static const char separator[] = {MM_ARGUMENT_SEPARATOR, '\0'};
    struct recent_call *recent =
        &draft->recent_calls[hash_to_bits(event->detail, DRAFT_RECENT_BITS)];
    if (recent->profile_number == draft->profile_number && recent->detail == event->detail)
        return recent->id;
    struct arguments arguments = profile_arguments(profile, event);
    mmrec_string id = label;
    if (arguments.count) {
        g_array_set_size(draft->parts, 0);
        add_part(draft, NULL, label);
        for (const char *argument; (argument = arguments_next(&arguments));) {
            add_part(draft, separator, 0);
            add_part(draft, argument, 0);
        }
        id = mmrec_string_compose(draft->profiler,
                                  &g_array_index(draft->parts, struct mmrec_string_part, 0),
                                  draft->parts->len);
    }
    *recent = (struct recent_call){event->detail, draft->profile_number, id};
    return id;
}

static int record(struct mmrec_profiler *profiler, const struct mmrec_event *names,
                  const struct event *event)
{
    if (event->type == EVENT_INSTANT)
        return mmrec_record_instant(profiler, names, event->start);
    if (event->type == EVENT_VALUE)
        return mmrec_record_integer(profiler, names, event->value,
                                    event->is_untimed ? MMREC_NO_TIME : event->start);
    if (event->is_unfinished)
        return mmrec_record_unfinished(profiler, names, event->start, event->end);
    return mmrec_record_interval(profiler, names, event->start, event->end);
}

void draft_add_event(struct draft *draft, const struct event *event, uint32_t thread_id,
                     struct profile *arguments_from)
{
    const struct catalog *catalog = draft->catalog;
    struct mmrec_event names = {.thread = thread_id};
    names.kind = store_name(draft, draft->kinds, &catalog->kind_names, event->kind);
    names.id = store_name(draft, draft->labels, &catalog->labels, event->label);
    if (arguments_from)
        names.id = store_call(draft, names.id, arguments_from, event);
    note(draft, names.id == MMREC_NO_STRING ? -ENOSPC : record(draft->profiler, &names, event));
}

/* mmrec_record_thread_name() would stamp it with the present. */
void draft_name_thread(struct draft *draft, uint32_t thread_id, uint64_t time, const char *name)
{
    if (!draft->thread_name_kind)
        draft->thread_name_kind = mmrec_string_create(draft->profiler, MM_KIND_THREAD_NAME);
    const struct mmrec_event event = {draft->thread_name_kind,
                                      mmrec_string_create(draft->profiler, name), thread_id};
    note(draft, mmrec_record_instant(draft->profiler, &event, time));
}

bool draft_deliver(struct draft *draft, struct writer *writer, GError **error)
{
    note(draft, mmrec_profiler_close(g_steal_pointer(&draft->profiler)));
    if (!draft_check(draft, error))
        return false;
    return writer_add_file(writer, draft->file) ||
           FAIL_WITH_ERRNO(error, "read", "a temporary profile");
}
