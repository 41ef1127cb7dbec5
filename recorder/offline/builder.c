/* The builder writes through libmmrec's store. It puts everything through one lane, so a profile
 * takes no more extents for having many threads. */
#include "recorder/offline/builder.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "recorder/handles/file_names.h"
#include "recorder/lanes/options.h"
#include "recorder/lanes/string_writer.h"
#include "recorder/offline/builder_state.h"

enum {
    POOL_SIZE = 2 << 20,
    LONGEST_REMEMBERED_TEXT = 4096,
    MOST_WARNINGS = 10,
    FIRST_SPARE_THREAD = 1 << 30, /* above any id of the system's */
};

static struct mmrec_options make_options(const struct builder_process *process)
{
    return (struct mmrec_options){
        .size = sizeof(struct mmrec_options),
        .counter = process->counter,
        .flags = MMREC_GIVEN_TIMES | MMREC_NO_FLUSHER | MMREC_PLAIN_WRITES,
        .pool_size = POOL_SIZE,
        .max_size = process->max_size,
        .program = process->program,
        .command = process->command ? process->command : "",
        .process_id = process->id,
        .monotonic_start = process->monotonic_start,
        .start_time = process->start_time,
        .host = process->host,
        .tags = process->tags,
    };
}

static int adopt(struct builder **result, struct mmrec_profiler *profiler)
{
    /* Nobody else has the profiler, so the lane is the builder's without its lock. */
    struct mmrec_lane *lane = mmrec_lane_lock_shared(profiler, 0);
    if (!lane) {
        g_autofree char *path = g_strdup(mmrec_profiler_path(profiler));
        const int failure = mmrec_profiler_close(profiler);
        unlink(path);
        return failure ? failure : -ENOMEM;
    }
    mmrec_lane_unlock_shared(lane);
    /* The rest of each stream's last extent is padding, and a build has thousands of profiles. */
    for (size_t i = 0; i < MM_STREAM_COUNT; i++)
        lane->cursors[i].largest_size = MIN(lane->cursors[i].largest_size, MMREC_PAGE_SIZE / 4);
    struct builder *builder = *result = g_new(struct builder, 1);
    *builder = (struct builder){
        .profiler = profiler,
        .lane = lane,
        .texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .threads = g_hash_table_new(NULL, NULL),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .scratch = g_string_new(NULL),
    };
    g_hash_table_add(builder->threads, GUINT_TO_POINTER(MMREC_THIS_THREAD));
    return 0;
}

int builder_create(struct builder **builder, const char *folder,
                   const struct builder_process *process)
{
    const struct mmrec_options options = make_options(process);
    struct mmrec_profiler *profiler;
    *builder = NULL;
    const int failure = mmrec_profiler_open_in(&profiler, folder, &options);
    if (!failure && process->budget)
        mmrec_profiler_set_budget(profiler, process->budget, process->budget->size);
    return failure ? failure : adopt(builder, profiler);
}

static int create_and_unlink(struct builder **builder, const struct mmrec_options *options,
                             FILE **file)
{
    g_autofree char *folder = g_build_filename(g_get_tmp_dir(), "mmprof-XXXXXX", NULL);
    if (!g_mkdtemp(folder))
        return -errno;
    g_autofree char *path = g_build_filename(folder, "profile" MM_EXTENSION, NULL);
    g_autofree char *side = g_strconcat(path, MM_SIDE_SUFFIX, NULL);
    struct mmrec_profiler *profiler;
    int failure = mmrec_profiler_open(&profiler, path, options);
    if (!failure)
        failure = adopt(builder, profiler);
    if (!failure && !(*file = fopen(path, "rbe"))) {
        failure = -errno;
        builder_close(g_steal_pointer(builder));
    }
    /* Valgrind dies of joining two mappings of one file, if they were made under different names.
     * A gap in the side file keeps the later ones apart. */
    if (*builder)
        profiler->store.side_size += (uint64_t)sysconf(_SC_PAGESIZE);
    unlink(side);
    unlink(path);
    rmdir(folder);
    return failure;
}

int builder_create_nameless(struct builder **builder, const struct builder_process *process,
                            FILE **file)
{
    /* For a 0, libmmrec would put in this process's own id and start. It keeps 32 bits of an id. */
    struct mmrec_options options = make_options(process);
    options.process_id |= UINT64_C(1) << 32;
    options.host = options.host ? options.host : "";
    options.tags = options.tags ? options.tags : "";
    options.start_time = MAX(options.start_time, 1);
    options.monotonic_start = MAX(options.monotonic_start, 1);
    *builder = NULL;
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    const int failure = create_and_unlink(builder, &options, file);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return failure;
}

void builder_list_tag(GString *list, const char *key, const char *value)
{
    g_string_append_printf(list, "%s%s=", list->len ? "," : "", key);
    for (; *value; value++) {
        if (*value == ',' || *value == '\\')
            g_string_append_c(list, '\\');
        g_string_append_c(list, *value);
    }
}

bool builder_is_full(int failure)
{
    return failure == -EFBIG || failure == -ENOSPC;
}

const char *builder_explain(int failure)
{
    return failure == -EFBIG ? "the size that --max-size or ulimit -f allows is reached"
                             : mmrec_explain(failure);
}

int builder_failure(const struct builder *builder)
{
    if (!builder)
        return 0;
    const int of_store = builder->profiler->store.control->error;
    return of_store ? of_store : builder->failure;
}

int builder_close(struct builder *builder)
{
    if (!builder)
        return 0;
    const int of_recorder = mmrec_profiler_close(builder->profiler);
    const int failure = of_recorder ? of_recorder : builder->failure;
    g_hash_table_unref(builder->texts);
    g_hash_table_unref(builder->threads);
    g_free(builder->locations.slots);
    g_free(builder->stacks.slots);
    g_ptr_array_unref(builder->warnings);
    g_string_free(builder->scratch, TRUE);
    g_free(builder);
    return failure;
}

const char *builder_path(const struct builder *builder)
{
    return builder ? mmrec_profiler_path(builder->profiler) : NULL;
}

struct mmrec_profiler *builder_profiler(const struct builder *builder)
{
    return builder ? builder->profiler : NULL;
}

static void note_failure(struct builder *builder, int failure)
{
    if (!builder->failure)
        builder->failure = failure;
}

builder_text builder_store_text(struct builder *builder, const char *bytes)
{
    struct mmrec_string_writer text;
    mmrec_string_writer_init(&text, builder->lane, true);
    mmrec_string_writer_add(&text, bytes, strlen(bytes));
    return mmrec_string_writer_store(&text);
}

/* A reader finds a label fastest where the text starts with a reference to it. */
static builder_text store_with_shared_label(struct builder *builder, const char *text,
                                            const char *separator)
{
    g_autofree char *label = g_strndup(text, (size_t)(separator - text));
    const builder_text label_id = builder_intern(builder, label);
    struct mmrec_string_writer stored;
    mmrec_string_writer_init(&stored, builder->lane, true);
    mmrec_string_writer_add_reference(&stored, label_id);
    mmrec_string_writer_add(&stored, separator, strlen(separator));
    return mmrec_string_writer_store(&stored);
}

builder_text builder_intern(struct builder *builder, const char *text)
{
    if (!builder)
        return MM_INVALID_ID;
    builder_text id = GPOINTER_TO_SIZE(g_hash_table_lookup(builder->texts, text));
    if (id)
        return id;
    const char *separator = strchr(text, MM_ARGUMENT_SEPARATOR);
    id = separator ? store_with_shared_label(builder, text, separator)
                   : builder_store_text(builder, text);
    if (g_hash_table_size(builder->texts) == MOST_REMEMBERED)
        g_hash_table_remove_all(builder->texts);
    if (strnlen(text, LONGEST_REMEMBERED_TEXT) < LONGEST_REMEMBERED_TEXT)
        g_hash_table_insert(builder->texts, g_strdup(text), GSIZE_TO_POINTER(id));
    return id;
}

builder_text builder_add_arguments(struct builder *builder, builder_text label,
                                   const char *arguments, size_t count)
{
    if (!builder || !count)
        return label;
    struct mmrec_string_writer text;
    mmrec_string_writer_init(&text, builder->lane, true);
    mmrec_string_writer_add_reference(&text, label);
    for (; count--; arguments += strlen(arguments) + 1) {
        mmrec_string_writer_add_separator(&text);
        mmrec_string_writer_add_field(&text, arguments);
    }
    return mmrec_string_writer_store(&text);
}

uint32_t builder_add_thread(struct builder *builder, uint32_t id)
{
    while (builder && !g_hash_table_add(builder->threads, GUINT_TO_POINTER(id)))
        id = FIRST_SPARE_THREAD + builder->spare_threads++;
    return id;
}

/* Whether an event can be stored. If not, it is counted as lost. */
static bool admit(struct builder *builder, const struct builder_event *event, uint64_t start,
                  uint64_t end)
{
    if (!builder)
        return false;
    const bool has_texts = event->kind != MM_INVALID_ID && event->text != MM_INVALID_ID;
    if (has_texts && start <= end && end <= MM_LAST_TIME)
        return true;
    note_failure(builder, has_texts ? -EINVAL : -ENOBUFS);
    mmrec_lane_lose(builder->lane);
    return false;
}

static void append(struct builder *builder, const void *records, uint32_t size)
{
    if (!mmrec_lane_append(builder->lane, MM_STREAM_EVENTS, records, size))
        note_failure(builder, mmrec_lane_lose(builder->lane));
}

void builder_add_interval(struct builder *builder, const struct builder_event *event,
                          uint64_t start, uint64_t end, bool is_unfinished)
{
    if (!admit(builder, event, start, end))
        return;
    struct mmrec_group group;
    group.size = 0;
    if (is_unfinished)
        mmrec_group_add_unfinished(&group, &builder->profiler->words, event->kind, event->text,
                                   event->thread, start, end);
    else
        mmrec_group_add(&group, event->kind, event->text, event->thread, start, end);
    append(builder, group.bytes, group.size);
}

void builder_add_overhead(struct builder *builder, uint32_t thread, uint64_t start, uint64_t end)
{
    const builder_text kind = builder_intern(builder, MM_KIND_OVERHEAD),
                       text = builder_intern(builder, MM_FRAME_OVERHEAD);
    unsigned char record[MMREC_EVENT_SIZE];
    mmrec_event_encode(record, kind, text, thread, start, end);
    if (kind != MM_INVALID_ID && text != MM_INVALID_ID && end <= MM_LAST_TIME)
        mmrec_lane_append(builder->lane, MM_STREAM_EVENTS, record, sizeof record);
}

void builder_add_instant(struct builder *builder, const struct builder_event *event, uint64_t time)
{
    if (!admit(builder, event, 0, time))
        return;
    unsigned char record[MMREC_EVENT_SIZE];
    mmrec_event_encode(record, event->kind, event->text, event->thread, time, MM_INSTANT_MARK);
    append(builder, record, sizeof record);
}

void builder_name_thread(struct builder *builder, uint32_t thread, uint64_t time, const char *name)
{
    if (builder)
        builder_add_instant(builder,
                            &(struct builder_event){
                                builder->profiler->words.ids[MMREC_WORD_THREAD_NAME],
                                mmrec_string_writer_store_field(builder->lane, true, name), thread},
                            time);
}

static void add_mark(struct builder *builder, const char *name, uint32_t thread, uint64_t time)
{
    const builder_text kind = builder_intern(builder, name);
    builder_add_instant(builder, &(struct builder_event){kind, kind, thread}, time);
}

void builder_mark_summed(struct builder *builder, uint32_t thread)
{
    add_mark(builder, MM_KIND_SUMMED, thread, 0);
}

void builder_mark_detail_start(struct builder *builder, uint32_t thread, uint64_t time)
{
    add_mark(builder, MM_KIND_DETAIL_START, thread, time);
}

/* A count other than 1 takes a qualifier, before those of any integer. */
void builder_add_integer(struct builder *builder, const struct builder_event *event, uint64_t value,
                         uint64_t time, uint32_t count)
{
    if (!admit(builder, event, 0, time == BUILDER_NO_TIME ? 0 : time))
        return;
    const struct mmrec_vocabulary *words = &builder->profiler->words;
    struct mmrec_group group;
    group.size = 0;
    if (time != BUILDER_NO_TIME)
        mmrec_group_qualify(&group, words, MMREC_WORD_TIME, event->thread, time, MM_INSTANT_MARK);
    mmrec_group_add_integer(&group, words, event->kind, event->text, event->thread, value);

    unsigned char records[MMREC_EVENT_SIZE + sizeof group.bytes];
    const uint32_t first = count == 1 ? 0 : MMREC_EVENT_SIZE;
    mmrec_event_encode(records, builder->count_kind, builder->count_kind, event->thread, count,
                       MM_INTEGER_MARK);
    memcpy(records + first, group.bytes, group.size);
    append(builder, records, first + group.size);
}

void builder_add_value(struct builder *builder, const struct builder_event *event, int64_t value,
                       uint64_t time)
{
    builder_add_integer(builder, event, (uint64_t)value, time, 1);
}

void builder_add_sample(struct builder *builder, const struct builder_sample *sample)
{
    if (!builder)
        return;
    if (!builder->count_kind) {
        builder->sample_kind = builder_store_text(builder, MM_KIND_SAMPLE);
        builder->wait_kind = builder_store_text(builder, MM_KIND_WAIT);
        builder->count_kind = builder_store_text(builder, MM_KIND_SAMPLE_COUNT);
    }
    const bool has_kinds = builder->count_kind != MM_INVALID_ID;
    const struct builder_event event = {sample->is_wait ? builder->wait_kind : builder->sample_kind,
                                        has_kinds ? sample->stack : MM_INVALID_ID, sample->thread};
    builder_add_integer(builder, &event, sample->cost, sample->time, sample->count);
}

void builder_add_thread_total(struct builder *builder, uint32_t thread, uint64_t start,
                              uint64_t end)
{
    const builder_text kind = builder_intern(builder, MM_KIND_THREAD_TOTAL);
    const struct builder_event event = {kind, kind, thread};
    if (admit(builder, &event, start, end))
        builder_add_integer(builder, &event, end - start, start, 1);
}

void builder_describe(struct builder *builder, const char *key, const char *value)
{
    const int failure =
        builder && value ? mmrec_profiler_describe(builder->profiler, key, value) : 0;
    if (failure && failure != -EINVAL)
        note_failure(builder, failure);
}

void builder_describe_number(struct builder *builder, const char *key, uint64_t number)
{
    if (builder && number)
        note_failure(builder, mmrec_profiler_describe_number(builder->profiler, key, number));
}

/* The metadata has room for one warning, so each new one replaces it by the list so far. */
static void add_warning(struct builder *builder, const char *reason)
{
    GPtrArray *warnings = builder->warnings;
    if (warnings->len > MOST_WARNINGS ||
        g_ptr_array_find_with_equal_func(warnings, reason, g_str_equal, NULL))
        return;
    g_ptr_array_add(warnings, g_strdup(warnings->len < MOST_WARNINGS ? reason : "and more"));
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < warnings->len; i++)
        g_string_append_printf(list, "%s%s", i ? "; " : "", (const char *)warnings->pdata[i]);
    builder_describe(builder, MM_FACT_WARNING, list->str);
}

void builder_add_doubt(struct builder *builder, enum builder_doubt doubt, const char *reason)
{
    if (!builder || !reason)
        return;
    if (doubt == BUILDER_WARNING)
        add_warning(builder, reason);
    else if (!builder->has_doubt[doubt])
        builder_describe(builder, doubt == BUILDER_INVALID ? MM_FACT_INVALID : MM_FACT_INCOMPLETE,
                         reason);
    builder->has_doubt[doubt] = true;
}

void builder_add_lost(struct builder *builder, uint64_t count)
{
    if (builder)
        mmrec_profiler_add_lost(builder->profiler, count);
}
