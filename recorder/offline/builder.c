/* The builder writes through libmmrec's store. It puts everything through one lane, so a profile
 * takes no more extents for having many threads. recorder/format/format.h has the strings of
 * stacks. */
#include "recorder/offline/builder.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "recorder/format/sums.h"
#include "recorder/handles/file_names.h"
#include "recorder/lanes/options.h"
#include "recorder/lanes/string_writer.h"

enum {
    POOL_SIZE = 2 << 20,
    /* Texts and stacks may never come again, so each table is emptied when it has this many. What
     * does come again is then stored a second time, and readers merge the two. */
    MOST_REMEMBERED = 1 << 18,
    LONGEST_REMEMBERED_TEXT = 4096,
    MOST_WARNINGS = 10,
    FIRST_SPARE_THREAD = 1 << 30, /* above any id of the system's */
    FIRST_SLOT_BITS = 6,
    INNERMOST_LINE = 6, /* its place among a location's numbers */
};

/* A hash table from a pair of numbers to a string id, at most half full. It is not GLib's,
 * because every frame of every sample is looked up in two such tables. */
struct id_table {
    struct id_slot {
        uint64_t first, second, id;
    } * slots;
    unsigned bits;
    size_t count;
};

struct builder {
    struct mmrec_profiler *profiler;
    struct mmrec_lane *lane;
    int failure;
    GHashTable *texts;
    GHashTable *threads;
    uint32_t spare_threads;
    struct id_table locations; /* by number */
    struct id_table stacks;    /* by caller and location */
    uint64_t deferred_count;
    builder_text sample_kind, wait_kind, count_kind;
    bool has_counts;
    bool has_doubt[BUILDER_DOUBT_COUNT];
    GPtrArray *warnings;
    GString *scratch;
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

static builder_text store_text(struct builder *builder, const char *bytes)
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
    id = separator ? store_with_shared_label(builder, text, separator) : store_text(builder, text);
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
static void add_integer(struct builder *builder, const struct builder_event *event, uint64_t value,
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
    add_integer(builder, event, (uint64_t)value, time, 1);
}

void builder_add_sample(struct builder *builder, const struct builder_sample *sample)
{
    if (!builder)
        return;
    if (!builder->count_kind) {
        builder->sample_kind = store_text(builder, MM_KIND_SAMPLE);
        builder->wait_kind = store_text(builder, MM_KIND_WAIT);
        builder->count_kind = store_text(builder, MM_KIND_SAMPLE_COUNT);
    }
    const bool has_kinds = builder->count_kind != MM_INVALID_ID;
    const struct builder_event event = {sample->is_wait ? builder->wait_kind : builder->sample_kind,
                                        has_kinds ? sample->stack : MM_INVALID_ID, sample->thread};
    add_integer(builder, &event, sample->cost, sample->time, sample->count);
}

static void add_total(struct builder *builder, const char *kind, uint32_t thread, uint64_t id,
                      uint64_t total)
{
    if (builder && !builder->has_counts) {
        builder_describe(builder, MM_FACT_COUNTS, MM_COUNTS_OF_CONTEXTS);
        builder->has_counts = true;
    }
    const struct builder_event event = {builder_intern(builder, kind), id, thread};
    add_integer(builder, &event, total, BUILDER_NO_TIME, 1);
}

static void pack_number(GString *list, uint64_t number)
{
    char digits[MM_LONGEST_PACKED_NUMBER];
    g_string_append_len(list, digits, mm_pack_number(digits, number) - digits);
}

/* MM_INVALID_ID if one of the context's locations could not be stored. */
static builder_text store_context(struct builder *builder, const struct builder_counts *counts)
{
    GString *list = g_string_truncate(builder->scratch, 0);
    const builder_stack caller = counts->is_merged ? 0 : counts->caller;
    bool is_whole = caller != MM_INVALID_ID && counts->function != MM_INVALID_ID;
    pack_number(list, caller);
    pack_number(list, counts->function);
    builder_location previous = counts->function;
    for (size_t i = 0; i < counts->cost_count; i++) {
        const builder_location location = counts->costs[i].location;
        is_whole &= location != MM_INVALID_ID;
        pack_number(list, location >= previous ? 2 * (location - previous)
                                               : 2 * (previous - location) - 1);
        pack_number(list, counts->costs[i].cost);
        previous = location;
    }
    return is_whole ? store_text(builder, list->str) : MM_INVALID_ID;
}

void builder_add_counts(struct builder *builder, const struct builder_counts *counts)
{
    if (!builder)
        return;
    const char *kind = counts->is_merged ? MM_KIND_MERGED_COUNTS : MM_KIND_CONTEXT;
    struct builder_counts part = *counts;
    for (size_t left = counts->cost_count;; part.costs += part.cost_count, part.calls = 0) {
        part.cost_count = MIN(left, MM_MOST_COSTS);
        add_total(builder, kind, part.thread, store_context(builder, &part), part.calls);
        left -= part.cost_count;
        if (!left)
            return;
    }
}

void builder_add_merged_stack(struct builder *builder, uint32_t thread, builder_stack stack,
                              uint64_t cost)
{
    add_total(builder, MM_KIND_MERGED_STACK, thread, stack, cost);
}

void builder_add_function_total(struct builder *builder, uint32_t thread, builder_location function,
                                uint64_t total)
{
    add_total(builder, MM_KIND_FUNCTION_TOTAL, thread, function, total);
}

void builder_add_thread_total(struct builder *builder, uint32_t thread, uint64_t start,
                              uint64_t end)
{
    const builder_text kind = builder_intern(builder, MM_KIND_THREAD_TOTAL);
    const struct builder_event event = {kind, kind, thread};
    if (admit(builder, &event, start, end))
        add_integer(builder, &event, end - start, start, 1);
}

static struct id_slot *find_slot(const struct id_table *table, uint64_t first, uint64_t second)
{
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    const size_t mask = ((size_t)1 << table->bits) - 1;
    size_t at = (size_t)(((first * golden_ratio + second) * golden_ratio) >> (64 - table->bits));
    while (table->slots[at].id &&
           (table->slots[at].first != first || table->slots[at].second != second))
        at = (at + 1) & mask;
    return &table->slots[at];
}

static void make_room(struct id_table *table)
{
    const struct id_table old = *table;
    const bool forgets = old.count >= MOST_REMEMBERED;
    table->bits = forgets ? FIRST_SLOT_BITS : MAX(old.bits + 1, FIRST_SLOT_BITS);
    table->count = forgets ? 0 : old.count;
    table->slots = g_new0(struct id_slot, (size_t)1 << table->bits);
    for (size_t i = 0; old.slots && !forgets && i < (size_t)1 << old.bits; i++)
        if (old.slots[i].id)
            *find_slot(table, old.slots[i].first, old.slots[i].second) = old.slots[i];
    g_free(old.slots);
}

/* The pair's id, which is 0 for the caller to fill in if the pair is new. */
static uint64_t *find_id(struct id_table *table, uint64_t first, uint64_t second)
{
    if (G_UNLIKELY(2 * table->count >= (size_t)1 << table->bits || !table->slots))
        make_room(table);
    struct id_slot *slot = find_slot(table, first, second);
    if (!slot->id) {
        *slot = (struct id_slot){first, second, 0};
        table->count++;
    }
    return &slot->id;
}

/* Adds a number to a list of them. False if it is the id of a text that could not be stored. */
static bool list_number(GString *list, uint64_t number)
{
    char digits[2 * sizeof number + 1];
    char *first = digits + sizeof digits;
    uint64_t rest = number;
    do
        *--first = "0123456789abcdef"[rest & 15];
    while (rest >>= 4);
    if (list->len)
        *--first = ' ';
    g_string_append_len(list, first, digits + sizeof digits - first);
    return number != MM_INVALID_ID;
}

static bool list_text(struct builder *builder, const char *text)
{
    return list_number(builder->scratch, text ? builder_intern(builder, text) : 0);
}

/* Spells the location in builder->scratch. */
static bool spell_location(struct builder *builder, const struct location *location)
{
    GString *list = g_string_truncate(builder->scratch, 0);
    list_number(list, location->origin);
    list_number(list, location->address);
    bool is_whole = list_text(builder, location->module) && list_text(builder, location->build_id);
    for (uint32_t i = 0; is_whole && i < location->frame_count; i++) {
        const struct source_frame *frame = &location->frames[i];
        is_whole = list_text(builder, frame->function) && list_text(builder, frame->file);
        list_number(list, frame->line);
        list_number(list, frame->first_line);
    }
    return is_whole;
}

/* Where the list in builder->scratch has its number `index`, or its end. */
static size_t find_number(const struct builder *builder, unsigned index)
{
    const char *at = builder->scratch->str;
    for (; index && *at; at++)
        index -= *at == ' ';
    return (size_t)(at - builder->scratch->str);
}

/* The lines of one function, or of one inlined call, differ only in the innermost frame's line. So
 * the numbers before and after that are stored once, and referred to. */
static builder_text store_line(struct builder *builder, bool is_inlined)
{
    const char *list = builder->scratch->str;
    const size_t start = find_number(builder, INNERMOST_LINE);
    const size_t end =
        is_inlined ? find_number(builder, INNERMOST_LINE + 1) : builder->scratch->len;
    g_autofree char *head = g_strndup(list, start);
    const builder_text before = builder_intern(builder, head);
    const builder_text after = is_inlined ? builder_intern(builder, list + end) : 0;
    struct mmrec_string_writer text;
    mmrec_string_writer_init(&text, builder->lane, true);
    mmrec_string_writer_add_reference(&text, before);
    mmrec_string_writer_add(&text, list + start, end - start);
    if (is_inlined)
        mmrec_string_writer_add_reference(&text, after);
    return mmrec_string_writer_store(&text);
}

builder_location builder_add_location(struct builder *builder, const struct location *location)
{
    if (!builder || !spell_location(builder, location))
        return MM_INVALID_ID;
    return !location->address && location->frames->line
               ? store_line(builder, location->frame_count > 1)
               : store_text(builder, builder->scratch->str);
}

builder_location builder_intern_location(struct builder *builder, const struct location *location)
{
    if (!builder)
        return MM_INVALID_ID;
    uint64_t *id = find_id(&builder->locations, location->number, 0);
    if (!*id)
        *id = builder_add_location(builder, location);
    return *id;
}

builder_location builder_intern_frame(struct builder *builder, const char *name,
                                      enum code_origin origin)
{
    const struct source_frame frame = {.function = name};
    const struct location location = {.origin = origin, .frame_count = 1, .frames = &frame};
    return builder && spell_location(builder, &location)
               ? builder_intern(builder, builder->scratch->str)
               : MM_INVALID_ID;
}

builder_location builder_defer_location(struct builder *builder, builder_location meanwhile)
{
    if (!builder || builder->deferred_count == MM_LAST_VIRTUAL_ID)
        return meanwhile;
    const mmrec_string deferred = ++builder->deferred_count;
    return mmrec_string_map(builder->profiler, &deferred, 1, meanwhile) == 0 ? deferred : meanwhile;
}

void builder_settle_location(struct builder *builder, builder_location deferred,
                             builder_location final)
{
    if (builder)
        mmrec_string_map(builder->profiler, &deferred, 1, final);
}

builder_stack builder_push(struct builder *builder, builder_stack caller, builder_location location)
{
    if (!builder)
        return MM_INVALID_ID;
    uint64_t *id = find_id(&builder->stacks, caller, location);
    if (G_UNLIKELY(!*id)) {
        GString *list = g_string_truncate(builder->scratch, 0);
        *id = list_number(list, caller) && list_number(list, location)
                  ? store_text(builder, list->str)
                  : MM_INVALID_ID;
    }
    return *id;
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
