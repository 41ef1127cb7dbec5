/* The part of a profile that is the same for every input format. */
#include "decoder/model/model.h"

#include <inttypes.h>
#include <string.h>

#include "decoder/model/input_format.h"
#include "decoder/model/progress.h"
#include "decoder/model/source.h"
#include "decoder/model/sums.h"
#include "recorder/format/format.h"

enum {
    STACK_IS_CUT = 1 << 0,
    STACK_IS_NOT_SAMPLED = 1 << 1,
};

const struct location merged_stacks_location = {
    .frame_count = 1, .frames = &(const struct source_frame){.function = MM_FRAME_MERGED}};

/* The open scopes come before MM_FRAME_CUT, so it may be anywhere in a stack. */
static const uint8_t *mark_new_stacks(struct profile *profile)
{
    GByteArray *marks = profile->stack_marks;
    for (uint32_t stack = marks->len; stack < profile->stack_entries->len; stack++) {
        uint8_t mark = 0;
        if (stack != NO_STACK) {
            const struct stack_entry *entry = profile_stack_entry(profile, stack);
            const char *function = entry->frame->function;
            mark = marks->data[entry->caller] & STACK_IS_CUT;
            if (strcmp(function, MM_FRAME_CUT) == 0)
                mark |= STACK_IS_CUT;
            if (strcmp(function, MM_FRAME_NOT_SAMPLED) == 0)
                mark |= STACK_IS_NOT_SAMPLED;
        }
        g_byte_array_append(marks, &mark, 1);
    }
    return marks->data;
}

void sample_tally_merge(struct sample_tally *tally, const struct sample_tally *more)
{
    tally->count = sum_or_most(tally->count, more->count);
    tally->cut = sum_or_most(tally->cut, more->cut);
    tally->cost = sum_or_most(tally->cost, more->cost);
    tally->waited = sum_or_most(tally->waited, more->waited);
    tally->not_sampled = sum_or_most(tally->not_sampled, more->not_sampled);
    tally->merged = sum_or_most(tally->merged, more->merged);
    tally->heaviest = MAX(tally->heaviest, more->heaviest);
    tally->squares += more->squares;
}

static void sample_tally_add_batch(struct profile *profile, const struct batch *batch)
{
    const uint8_t *marks = mark_new_stacks(profile);
    struct sample_tally tally = profile->tally;
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        if (event->type != EVENT_SAMPLE)
            continue;
        const double weight = (double)event->weight;
        const bool is_estimate = event->count && !profile->has_every_event;
        const struct sample_tally own = {
            .count = event->count,
            .cut = marks[event->stack] & STACK_IS_CUT ? event->count : 0,
            .cost = event->weight,
            .waited = event->is_wait ? event->weight : 0,
            .not_sampled = marks[event->stack] & STACK_IS_NOT_SAMPLED ? event->weight : 0,
            .heaviest = event->count ? event->weight / event->count : 0,
            .squares = is_estimate ? weight * weight / event->count : 0,
        };
        sample_tally_merge(&tally, &own);
    }
    profile->tally = tally;
}

static void sample_tally_add_counts(struct profile *profile, const struct batch *batch)
{
    struct sample_tally *tally = &profile->tally;
    for (const struct event *event = batch->events; event < batch->events + batch->count; event++) {
        if (event->type == EVENT_SAMPLE)
            tally->cost = sum_or_most(tally->cost, event->weight);
        if (event_is_merged_stack(profile, event))
            tally->merged = sum_or_most(tally->merged, event->weight);
    }
}

void catalog_init(struct catalog *catalog)
{
    names_init(&catalog->labels);
    names_init(&catalog->kind_names);
    catalog->kinds = g_array_new(false, false, sizeof(struct kind));
}

void catalog_finish(struct catalog *catalog)
{
    names_finish(&catalog->labels);
    names_finish(&catalog->kind_names);
    g_array_unref(catalog->kinds);
}

uint32_t catalog_intern_kind(struct catalog *catalog, const struct kind *kind)
{
    uint32_t number = names_intern(&catalog->kind_names, kind->name);
    if (number == catalog->kinds->len) {
        struct kind kept = *kind;
        kept.name = names_text(&catalog->kind_names, number);
        g_array_append_val(catalog->kinds, kept);
    }
    return number;
}

bool unit_is_time(const struct unit *unit)
{
    return strcmp(unit->name, "ns") == 0;
}

bool unit_is_clock(const struct unit *unit)
{
    return strcmp(unit->counter, "wall-time") == 0;
}

bool unit_is_cpu_time(const struct unit *unit)
{
    return unit_is_time(unit) && (strcmp(unit->counter, COUNTER_CPU_TIME) == 0 ||
                                  g_str_has_prefix(unit->counter, "cpu-clock") ||
                                  g_str_has_prefix(unit->counter, "task-clock"));
}

static struct profile *open_profile(const struct input_format *format, struct source *source,
                                    unsigned member, struct catalog *catalog,
                                    const struct cost_choice *choice, bool only_peeks,
                                    GError **error)
{
    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){
        .member = member,
        .process = {.program = "unknown", .title = "unknown", .command = ""},
        .unit = {"wall-time", "ns"},
        .threads = g_array_new(false, false, sizeof(struct thread)),
        .stack_entries = g_array_new(false, false, sizeof(struct stack_entry)),
        .facts = g_array_new(false, false, sizeof(struct fact)),
        .tags = g_array_new(false, false, sizeof(struct fact)),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .choice = *choice,
        .catalog = catalog,
        .source = source,
        .format = format,
        .thread_numbers = g_hash_table_new(NULL, NULL),
        .texts = g_string_chunk_new(1024),
        .stack_marks = g_byte_array_new(),
    };
    profile->name = profile_keep(profile, source->name);
    if (source->is_cut_short) {
        profile->is_incomplete = true;
        if (member == 0)
            profile_warn(profile, "the gzip data is cut short; showing what it holds");
    }
    if (source->side_problem)
        profile_warn(profile, "read without its side file: %s", source->side_problem);
    g_array_append_vals(profile->stack_entries, &(struct stack_entry){0}, 1); /* NO_STACK */
    (only_peeks ? format->peek : format->open)(profile);
    if (!profile->process.pairing_name)
        profile->process.pairing_name = profile->process.title;
    if (profile->cost_source == COSTS_OF_INTERVALS || profile->cost_source == COSTS_OF_FUNCTIONS)
        profile->cost_unit = profile->unit;
    if (profile->error) {
        g_propagate_error(error, g_steal_pointer(&profile->error));
        profile_close(profile);
        return NULL;
    }
    return profile;
}

struct profile *profile_open(const struct input_format *format, struct source *source,
                             unsigned member, struct catalog *catalog,
                             const struct cost_choice *choice, GError **error)
{
    return open_profile(format, source, member, catalog, choice, false, error);
}

struct profile *profile_peek(const struct input_format *format, struct source *source,
                             struct catalog *catalog, GError **error)
{
    return open_profile(format, source, 0, catalog, &(struct cost_choice){0}, true, error);
}

void profile_close(struct profile *profile)
{
    if (!profile)
        return;
    profile->format->close(profile->reader);
    g_array_unref(profile->threads);
    g_array_unref(profile->stack_entries);
    g_array_unref(profile->facts);
    g_array_unref(profile->tags);
    profile_sums_destroy(profile->sums);
    g_ptr_array_unref(profile->warnings);
    g_clear_error(&profile->error);
    g_hash_table_destroy(profile->thread_numbers);
    g_clear_pointer(&profile->earlier_parts, g_hash_table_destroy);
    g_string_chunk_free(profile->texts);
    g_byte_array_unref(profile->stack_marks);
    g_free(profile);
}

void profile_rewind(struct profile *profile, enum direction direction)
{
    profile->tally = (struct sample_tally){0};
    if (profile->filter)
        profile->filter->begin_pass(profile->filter);
    profile->format->rewind(profile->reader, direction);
}

static void drop_excluded(const struct profile *profile, struct batch *batch)
{
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (!profile_thread(profile, batch->events[i].thread)->is_excluded)
            batch->events[kept++] = batch->events[i];
    batch->count = kept;
}

bool profile_read(struct profile *profile, struct batch *batch)
{
    if (profile->error || !profile->format->read(profile->reader, batch) || profile->error) {
        if (profile->filter)
            profile->filter->end_pass(profile->filter, profile);
        return false;
    }
    if (profile->has_excluded_threads)
        drop_excluded(profile, batch);
    if (profile->filter)
        profile->filter->apply(profile->filter, batch);
    if (profile->cost_source == COSTS_OF_SAMPLES)
        sample_tally_add_batch(profile, batch);
    else if (profile->cost_source == COSTS_OF_FUNCTIONS)
        sample_tally_add_counts(profile, batch);
    progress_reach(profile->progress, profile->pass_fraction);
    profile->has_events |= batch->count > 0;
    return true;
}

struct arguments profile_arguments(struct profile *profile, const struct event *event)
{
    if (profile->error || event_is_counted_stack(event) || event->detail == NO_DETAIL)
        return (struct arguments){0};
    return profile->format->arguments(profile->reader, event);
}

uint32_t profile_stack(const struct profile *profile, const struct event *event)
{
    if (event_is_counted_stack(event))
        return event->stack;
    return profile->format->stack ? profile->format->stack(profile->reader, event) : NO_STACK;
}

void profile_meet_threads(struct profile *profile)
{
    if (profile->has_met_threads)
        return;
    profile->has_met_threads = true;
    struct batch batch;
    profile->skips_counts = true;
    profile_rewind(profile, FORWARD);
    while (profile_read(profile, &batch))
        continue;
    profile->skips_counts = false;
}

static int compare_thread_ids(const void *left, const void *right, void *threads)
{
    uint32_t left_id = ((const struct thread *)threads)[*(const uint32_t *)left].id;
    uint32_t right_id = ((const struct thread *)threads)[*(const uint32_t *)right].id;
    return (left_id > right_id) - (left_id < right_id);
}

GArray *profile_list_threads(const struct profile *profile)
{
    GArray *numbers = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t number = 0; number < profile->threads->len; number++)
        if (!profile_thread(profile, number)->is_excluded)
            g_array_append_val(numbers, number);
    g_array_sort_with_data(numbers, compare_thread_ids, profile->threads->data);
    return numbers;
}

void profile_warn(struct profile *profile, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(profile->warnings, g_strdup_printf("%s: %s", profile->name, text));
}

static char *identify_interval(const struct event *interval, uint64_t end)
{
    return g_strdup_printf("%" PRIu32 " %" PRIu64 " %" PRIu64, interval->thread, interval->detail,
                           end);
}

void profile_note_earlier_part(struct profile *profile, struct event *interval, uint64_t length)
{
    if (!profile->earlier_parts)
        profile->earlier_parts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_insert(profile->earlier_parts, identify_interval(interval, interval->end),
                        g_memdup2(&length, sizeof length));
    interval->began_earlier = true;
}

uint64_t profile_find_earlier_part(const struct profile *profile, const struct event *interval,
                                   uint64_t end)
{
    g_autofree char *key = identify_interval(interval, end);
    const uint64_t *length = g_hash_table_lookup(profile->earlier_parts, key);
    return length ? *length : 0;
}

bool profile_is_period(const struct profile *profile)
{
    g_autofree char *folder = g_path_get_dirname(profile->name),
                    *last = g_path_get_basename(folder);
    return g_str_has_prefix(last, MM_PERIOD_PREFIX);
}

char *profile_identify_whole(const struct profile *profile)
{
    if (profile_find_fact(profile, MM_FACT_PROCESSES) ||
        (!profile_find_fact(profile, MM_FACT_PART) && !profile_is_period(profile)))
        return NULL;
    const char *host = profile_find_fact(profile, MM_FACT_HOST);
    return g_strdup_printf("%s\n%u\n%s", host ? host : "", profile->process.id,
                           profile->process.program);
}

const char *profile_find_fact(const struct profile *profile, const char *key)
{
    for (unsigned i = 0; i < profile->facts->len; i++) {
        const struct fact *fact = &g_array_index(profile->facts, struct fact, i);
        if (strcmp(fact->key, key) == 0)
            return fact->text;
    }
    return NULL;
}

bool profile_find_thread(const struct profile *profile, uint32_t id, uint32_t *number)
{
    void *found;
    if (!g_hash_table_lookup_extended(profile->thread_numbers, GUINT_TO_POINTER(id), NULL, &found))
        return false;
    *number = GPOINTER_TO_UINT(found);
    return true;
}

uint32_t profile_intern_thread(struct profile *profile, uint32_t id)
{
    uint32_t number;
    if (profile_find_thread(profile, id, &number))
        return number;
    number = profile->threads->len;
    struct thread thread = {.id = id, .owner = number};
    g_array_append_val(profile->threads, thread);
    g_hash_table_insert(profile->thread_numbers, GUINT_TO_POINTER(id), GUINT_TO_POINTER(number));
    return number;
}

uint32_t profile_push_location(struct profile *profile, uint32_t caller,
                               const struct location *location, const uint32_t *labels)
{
    const uint32_t innermost = profile->choice.hides_inlined ? location->frame_count - 1 : 0;
    uint32_t stack = profile->stack_entries->len;
    g_array_set_size(profile->stack_entries, stack + location->frame_count - innermost);
    for (uint32_t i = location->frame_count; i-- > innermost; caller = stack++)
        g_array_index(profile->stack_entries, struct stack_entry, stack) =
            (struct stack_entry){caller, labels[i], location, &location->frames[i]};
    return caller;
}

const char *profile_keep(struct profile *profile, const char *text)
{
    return text_keep_valid(profile->texts, text);
}

void profile_add_fact(struct profile *profile, const char *key, const char *text, bool is_literal)
{
    struct fact fact = {key, profile_keep(profile, text), is_literal};
    g_array_append_val(profile->facts, fact);
}
