/* Feeds the walk to the recorder's tree printer. The walk goes backward, so each thread's trees
 * are gathered and then written last first. */
#include "analyzers/export/tree.h"

#include <inttypes.h>

#include "analyzers/escape.h"
#include "analyzers/text.h"
#include "analyzers/walk.h"

struct thread_trees {
    struct mmrec_tree tree;
    GString *text;
    GArray *ends; /* of each tree in text */
};

struct gathering {
    const struct mmrec_tree_filter *filter;
    struct writer *writer;
    struct profile *profile;
    char *unit;
    GArray *threads;
    bool has_several_profiles;
    bool has_trees;
};

static struct thread_trees *trees_of(const struct gathering *gathering, uint32_t thread)
{
    return &g_array_index(gathering->threads, struct thread_trees, thread);
}

static void free_trees(void *element)
{
    struct thread_trees *trees = element;
    mmrec_tree_finish(&trees->tree);
    g_string_free(trees->text, true);
    g_array_unref(trees->ends);
}

static bool add_threads(void *context, GError **error G_GNUC_UNUSED)
{
    struct gathering *gathering = context;
    while (gathering->threads->len < gathering->profile->threads->len) {
        struct thread_trees trees = {
            .tree = {.filter = gathering->filter,
                     .divisor = unit_is_time(&gathering->profile->unit) ? 1000000 : 1,
                     .unit = gathering->unit,
                     .is_backward = true},
            .text = g_string_new(NULL),
            .ends = g_array_new(false, false, sizeof(size_t)),
        };
        g_array_append_val(gathering->threads, trees);
    }
    return true;
}

static void enter(void *context, struct frame *frame)
{
    struct gathering *gathering = context;
    const char *label = names_text(&gathering->profile->catalog->labels, frame->event.label);
    frame->note = mmrec_tree_open(&trees_of(gathering, frame->event.thread)->tree, label,
                                  (struct mmrec_tree_mark){0});
}

static void add_line(void *text, size_t indent, const char *lead, const char *label,
                     const char *tail)
{
    text_add_spaces(text, indent);
    escape_terminal(text, lead); /* it has the input's unit in it */
    escape_terminal(text, label);
    text_add(text, tail);
}

static void leave(void *context, const struct frame *frame)
{
    struct thread_trees *trees = trees_of(context, frame->event.thread);
    if (frame->note && mmrec_tree_close(&trees->tree, frame_duration(frame), add_line, trees->text))
        g_array_append_val(trees->ends, trees->text->len);
}

static void write_heading(const struct gathering *gathering, const struct thread *thread)
{
    const struct process *process = &gathering->profile->process;
    g_autofree char *heading = g_strdup_printf(
        "%s (pid %" PRIu32 "), thread %" PRIu32 "%s%s:", process->title, process->id, thread->id,
        thread->name ? " " : "", thread->name ? thread->name : "");
    GString *out = gathering->writer->text;
    text_add(out, gathering->has_trees ? "\n" : "");
    escape_terminal(out, heading);
    text_add(out, "\n");
}

static bool write_threads(struct gathering *gathering, GError **error)
{
    g_autoptr(GArray) numbers = profile_list_threads(gathering->profile);
    add_threads(gathering, error);
    for (unsigned i = 0; i < numbers->len; i++) {
        uint32_t number = g_array_index(numbers, uint32_t, i);
        const struct thread_trees *trees = trees_of(gathering, number);
        if (trees->tree.is_short_of_memory)
            return FAIL(error, ENOMEM, "no memory for the trees; raise the filter's threshold");
        if (trees->ends->len && (gathering->has_several_profiles || numbers->len > 1))
            write_heading(gathering, profile_thread(gathering->profile, number));
        for (unsigned tree = trees->ends->len; tree--; gathering->has_trees = true) {
            size_t start = tree ? g_array_index(trees->ends, size_t, tree - 1) : 0;
            text_add_bytes(gathering->writer->text, trees->text->str + start,
                           g_array_index(trees->ends, size_t, tree) - start);
            writer_advance(gathering->writer);
        }
    }
    return writer_check(gathering->writer, error);
}

static bool visit(void *context, struct profile *profile, GError **error)
{
    static const struct visitor visitor = {.prepare = add_threads, .enter = enter, .leave = leave};
    struct gathering *gathering = context;
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct thread_trees));
    g_array_set_clear_func(threads, free_trees);
    g_autofree char *unit =
        unit_is_time(&profile->unit) ? g_strdup("ms") : g_strconcat(" ", profile->unit.name, NULL);
    gathering->profile = profile;
    gathering->threads = threads;
    gathering->unit = unit;
    return walk_profile(profile, &visitor, gathering, &(struct walk_totals){0}, error) &&
           write_threads(gathering, error);
}

bool export_tree(struct inputs *inputs, const struct mmrec_tree_filter *filter,
                 struct writer *writer, GError **error)
{
    struct gathering gathering = {
        .filter = filter, .writer = writer, .has_several_profiles = inputs->files->len > 1};
    if (!inputs_visit(inputs, visit, &gathering, error))
        return false;
    if (!gathering.has_trees)
        inputs_warn(inputs, "no scope that the filter admits as a root is above %" PRIu64 " %s",
                    filter->threshold,
                    unit_is_time(&inputs->coverage.unit) ? "ms" : inputs->coverage.unit.name);
    return true;
}
