#include "decoder/perf/sample_stacks.h"

#include "recorder/format/format.h"

/* A stack of ELISION_DEPTH or more keeps its outermost KEPT_ROOTS frames, and loses a multiple of
 * ELISION_STEP after them, so that stacks of about the same depth still merge. */
enum {
    ELISION_DEPTH = 500,
    ELISION_STEP = 200,
    KEPT_ROOTS = 200,
};

struct deferred_item {
    struct perf_process *process;
    unsigned item;
    uint64_t cookie;
    bool has_stand_in; /* its outermost frame, which the user frames replace */
};

void perf_sample_stacks_init(struct perf_sample_stacks *stacks, struct perf_contents *contents,
                             const struct perf_file *file, bool uses_debuginfod)
{
    *stacks = (struct perf_sample_stacks){
        .contents = contents,
        .frames = g_array_new(false, false, sizeof(uint32_t)),
        .by_chain = g_array_new(false, true, sizeof(uint32_t)),
        .by_name = g_hash_table_new(NULL, NULL),
        .deferred = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
    };
    perf_call_chain_init(&stacks->chain, file, uses_debuginfod);
}

void perf_sample_stacks_finish(struct perf_sample_stacks *stacks)
{
    perf_call_chain_finish(&stacks->chain);
    g_array_unref(stacks->frames);
    g_array_unref(stacks->by_chain);
    g_hash_table_destroy(stacks->by_name);
    g_hash_table_destroy(stacks->deferred);
}

static const char *keep(struct perf_contents *contents, const char *text)
{
    return text ? perf_contents_keep(contents, text) : NULL;
}

static void add_frame(struct perf_contents *contents, const struct location *from)
{
    const size_t count = from->frame_count;
    struct perf_frame *frame =
        g_malloc(sizeof *frame + count * (sizeof *from->frames + sizeof *frame->names));
    struct source_frame *frames = (void *)(frame + 1);
    uint32_t *names = (void *)(frames + count);
    for (size_t i = 0; i < count; i++) {
        names[i] = names_intern(&contents->names, from->frames[i].function);
        frames[i] = from->frames[i];
        frames[i].function = names_text(&contents->names, names[i]);
        frames[i].file = keep(contents, frames[i].file);
    }
    *frame = (struct perf_frame){*from, names};
    frame->location.number = contents->frames->len;
    frame->location.module = keep(contents, from->module);
    frame->location.build_id = keep(contents, from->build_id);
    frame->location.frames = frames;
    g_ptr_array_add(contents->frames, frame);
}

static inline uint32_t frame_of_link(struct perf_sample_stacks *stacks,
                                     const struct location *location)
{
    const unsigned number = (unsigned)location->number;
    if (G_UNLIKELY(number >= stacks->by_chain->len))
        g_array_set_size(stacks->by_chain, number + 1);
    uint32_t *known = &g_array_index(stacks->by_chain, uint32_t, number);
    if (G_UNLIKELY(!*known)) {
        add_frame(stacks->contents, location);
        *known = stacks->contents->frames->len;
    }
    return *known - 1;
}

static uint32_t frame_of_name(struct perf_sample_stacks *stacks, uint32_t name)
{
    const GPtrArray *frames = stacks->contents->frames;
    void *known = g_hash_table_lookup(stacks->by_name, GUINT_TO_POINTER(name));
    if (known)
        return GPOINTER_TO_UINT(known) - 1;
    const struct source_frame only = {.function = names_text(&stacks->contents->names, name)};
    add_frame(stacks->contents, &(struct location){.frame_count = 1, .frames = &only});
    g_hash_table_insert(stacks->by_name, GUINT_TO_POINTER(name), GUINT_TO_POINTER(frames->len));
    return frames->len - 1;
}

static void append_links(struct perf_sample_stacks *stacks)
{
    const unsigned first = stacks->frames->len;
    g_array_set_size(stacks->frames, first + (unsigned)stacks->chain.count);
    for (size_t i = 0; i < stacks->chain.count; i++)
        g_array_index(stacks->frames, uint32_t, first + i) =
            frame_of_link(stacks, stacks->chain.links[i].location);
    if (stacks->chain.is_cut) {
        const uint32_t mark =
            frame_of_name(stacks, names_intern(&stacks->contents->names, MM_FRAME_CUT));
        g_array_append_val(stacks->frames, mark);
    }
}

static void elide(struct perf_sample_stacks *stacks)
{
    const unsigned depth = stacks->frames->len;
    if (depth < ELISION_DEPTH)
        return;
    const unsigned count = (depth - (ELISION_DEPTH - ELISION_STEP)) / ELISION_STEP * ELISION_STEP;
    const unsigned first = depth - KEPT_ROOTS - count;
    g_autofree char *name = g_strdup_printf("(%u frames elided)", count);
    g_array_remove_range(stacks->frames, first + 1, count - 1);
    g_array_index(stacks->frames, uint32_t, first) =
        frame_of_name(stacks, names_intern(&stacks->contents->names, name));
}

void perf_sample_stacks_take(struct perf_sample_stacks *stacks, const struct perf_record *record)
{
    g_array_set_size(stacks->frames, 0);
    stacks->chain.is_deferred = false;
    if (!record)
        return;
    perf_call_chain_resolve(&stacks->chain, record);
    append_links(stacks);
    elide(stacks);
}

void perf_sample_stacks_push_name(struct perf_sample_stacks *stacks, uint32_t name)
{
    const uint32_t frame = frame_of_name(stacks, name);
    g_array_prepend_val(stacks->frames, frame);
}

uint32_t perf_sample_stacks_store(struct perf_sample_stacks *stacks, struct perf_process *process)
{
    struct stack_table *table = &process->stacks;
    const uint32_t last = table->last;
    const uint32_t stack = stack_table_intern_frames(
        table, (const uint32_t *)(void *)stacks->frames->data, stacks->frames->len);
    for (uint32_t node = last + 1; node <= table->last; node++) {
        const struct perf_frame *frame =
            stacks->contents->frames->pdata[stack_table_frame(table, node)];
        stacks->entry_count += frame->location.frame_count;
    }
    return stack;
}

void perf_sample_stacks_await(struct perf_sample_stacks *stacks, struct perf_task task,
                              unsigned first)
{
    if (!stacks->chain.is_deferred)
        return;
    void *tid = GUINT_TO_POINTER(perf_task_thread(task)->id);
    GArray *waiting_items = g_hash_table_lookup(stacks->deferred, tid);
    if (!waiting_items) {
        waiting_items = g_array_new(false, false, sizeof(struct deferred_item));
        g_hash_table_insert(stacks->deferred, tid, waiting_items);
    }
    for (unsigned item = first; item < task.process->items->len; item++) {
        const struct deferred_item waiting = {task.process, item, stacks->chain.cookie,
                                              stacks->chain.has_only_address};
        g_array_append_val(waiting_items, waiting);
    }
}

static void add_user_frames(struct perf_sample_stacks *stacks, const struct deferred_item *waiting)
{
    struct perf_item *item = perf_process_item(waiting->process, waiting->item);
    const struct stack_table *table = &waiting->process->stacks;
    if (item->stack == NO_STACK)
        return;
    g_array_set_size(stacks->frames, 0);
    for (uint32_t stack = item->stack; stack != NO_STACK;
         stack = stack_table_parent(table, stack)) {
        const uint32_t frame = stack_table_frame(table, stack);
        g_array_append_val(stacks->frames, frame);
    }
    g_array_set_size(stacks->frames, stacks->frames->len - waiting->has_stand_in);
    append_links(stacks);
    elide(stacks);
    item->stack = perf_sample_stacks_store(stacks, waiting->process);
}

/* The thread is back in user code, so an item with another cookie will never get its user frames.
 */
void perf_sample_stacks_complete(struct perf_sample_stacks *stacks,
                                 const struct perf_record *deferred)
{
    const GArray *waiting_items =
        g_hash_table_lookup(stacks->deferred, GUINT_TO_POINTER(deferred->tid));
    if (!waiting_items)
        return;
    perf_call_chain_resolve(&stacks->chain, deferred);
    for (unsigned i = 0; i < waiting_items->len && stacks->chain.count; i++)
        if (g_array_index(waiting_items, struct deferred_item, i).cookie ==
            deferred->deferred.cookie)
            add_user_frames(stacks, &g_array_index(waiting_items, struct deferred_item, i));
    g_hash_table_remove(stacks->deferred, GUINT_TO_POINTER(deferred->tid));
}
