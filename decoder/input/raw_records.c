#include "decoder/input/raw_records.h"

#include "decoder/input/formats.h"
#include "decoder/input/visit.h"
#include "decoder/model/progress.h"
#include "decoder/model/source.h"

struct file_pass {
    struct record_pass pass; /* first, so that its functions can find the rest */
    const struct record_visitor *visitor;
    GHashTable *threads;     /* from id to name or NULL: those selected. NULL selects all. */
    struct time_range range; /* on the records' clock */
    bool has_records;
};

static bool meet_thread(struct record_pass *pass, const struct raw_record *record)
{
    GHashTable *threads = ((struct file_pass *)pass)->threads;
    void *id = GUINT_TO_POINTER(record->tid);
    const char *name = g_hash_table_lookup(threads, id);
    if (record->has_task && (!name || g_strcmp0(name, record->thread_name) != 0))
        g_hash_table_insert(threads, id, g_strdup(record->thread_name));
    return false;
}

static gboolean is_unselected(void *id, void *name, void *context)
{
    const struct visit *visit = context;
    const GPtrArray *patterns = visit->whole->thread_patterns;
    const struct thread thread = {.id = GPOINTER_TO_UINT(id), .name = name};
    bool is_matched = false;
    for (unsigned i = 0; i < patterns->len; i++)
        if (visit_thread_matches(&thread, patterns->pdata[i]))
            is_matched = visit->matched_patterns[i] = true;
    return !is_matched;
}

static bool is_selected(struct record_pass *pass, const struct raw_record *record)
{
    const struct file_pass *file = (const struct file_pass *)pass;
    if (time_range_is_set(file->range) &&
        !(record->has_time && time_range_contains(file->range, record->time)))
        return false;
    return !file->threads || (record->has_task &&
                              g_hash_table_contains(file->threads, GUINT_TO_POINTER(record->tid)));
}

static bool move_to_clock(void *context, struct profile *profile, GError **error G_GNUC_UNUSED)
{
    const struct range_filter *filter = range_filter_of(profile);
    const uint64_t start = profile->process.start_in_records;
    const uint64_t offset = timeline_offset(filter->timeline, profile);
    const uint64_t from = sum_or_most(start, filter->range.from);
    const uint64_t to = sum_or_most(start, filter->range.to);
    /* No record has the time 0, and a range that ends there would be none. */
    *(struct time_range *)context =
        (struct time_range){from - MIN(from, offset), MAX(to - MIN(to, offset), 1)};
    return true;
}

/* Only the file's profiles tell where its clock stands on the timeline. */
static bool find_range(const struct visit *visit, struct input_file *input,
                       struct time_range *range, GError **error)
{
    struct inputs findings;
    struct visit part;
    inputs_init(&findings);
    visit_init_part(&part, visit, &findings);
    part.visitor = move_to_clock;
    part.context = range;
    const bool is_found =
        visit_file(&part, input, error) &&
        (time_range_is_set(*range) ||
         FAIL(error, ERROR_NOTHING_THERE,
              "%s has none of the chosen costs, so it has no time range to choose", input->path));
    visit_finish_part(&part);
    inputs_finish(&findings);
    return is_found;
}

static bool take_record(struct record_pass *pass, const struct raw_record *record)
{
    struct file_pass *file = (struct file_pass *)pass;
    file->has_records = true;
    return file->visitor->take(file->visitor->context, record);
}

/* As everywhere, a thread goes by its last name, so finding the names takes a pass of its own. */
static bool select_threads(struct visit *visit, const struct input_format *format,
                           struct file_pass *file, GError **error)
{
    file->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct file_pass search = *file;
    search.pass.is_in_time_order = true;
    search.pass.wants = meet_thread;
    if (!format->records(&search.pass, error))
        return false;
    g_ptr_array_set_size(file->pass.warnings, 0);
    g_hash_table_foreach_remove(file->threads, is_unselected, visit);
    return true;
}

static bool visit_records(struct visit *visit, const struct input_format *format,
                          struct input_file *input, const struct record_visitor *visitor,
                          GError **error)
{
    struct time_range range = {0};
    if (time_range_is_set(visit->whole->range) && !find_range(visit, input, &range, error))
        return false;
    if (!input_file_open(input))
        return FAIL(error, input->failure->code, "%s", input->failure->message);
    struct progress_share share = {.size = progress_size_of(input->path)};
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *name = g_utf8_make_valid(input->source->name, -1);
    struct file_pass file = {
        .pass = {input->source, visitor->order != ORDER_OF_FILE, is_selected, take_record, &share,
                 visit->whole->choice.uses_debuginfod, .warnings = warnings},
        .visitor = visitor,
        .range = range,
    };
    bool succeeded =
        !visit->whole->thread_patterns->len || select_threads(visit, format, &file, error);
    if (succeeded) {
        visitor->begin(visitor->context, name, &file.pass);
        succeeded = format->records(&file.pass, error) &&
                    visitor->end(visitor->context, name, &file.pass, error);
    }
    progress_reach(&share, 1);
    for (unsigned i = 0; i < warnings->len; i++)
        inputs_warn(visit->inputs, "%s: %s", name, (const char *)warnings->pdata[i]);
    if (succeeded && !file.has_records && !file.threads)
        inputs_warn(visit->inputs, "there are no records in %s%s", name,
                    time_range_is_set(range) ? " within the range" : "");
    visit->inputs->data_quality.profiles++;
    visit->has_events = true; /* or else the warning above has said so */
    if (file.threads)
        g_hash_table_destroy(file.threads);
    return succeeded;
}

/* NULL after any failure, which visit_file() then meets and reports. */
static const struct input_format *find_format(struct input_file *file)
{
    return input_file_open(file) ? format_of_source(file->source, NULL) : NULL;
}

bool inputs_visit_records(struct inputs *inputs, const struct record_visitor *visitor,
                          GError **error)
{
    struct visit visit;
    visit_init(&visit, inputs, visitor->visit_profile, visitor->context);
    bool succeeded = true;
    for (unsigned i = 0; succeeded && i < inputs->files->len; i++) {
        struct input_file *file = inputs_file(inputs, i);
        const struct input_format *format = find_format(file);
        if (!format || !format->records) {
            succeeded = visit_file(&visit, file, error);
            continue;
        }
        succeeded = visit_records(&visit, format, file, visitor, error);
        if (file->source && !file->source->is_single_shot)
            source_close(g_steal_pointer(&file->source));
    }
    return visit_finish(&visit, succeeded, error);
}
