#include "decoder/perf/markers.h"

#include "decoder/perf/fields/eventheader.h"

enum {
    RSS_ANONYMOUS = 1
};

/* How to treat one of the file's events. */
struct recipe {
    bool is_ready;
    enum perf_kind kind;
    uint32_t name;
    const struct tracepoint *tracepoint;
    const struct tracepoint_field *task_name;                           /* KIND_SWITCH */
    const struct tracepoint_field *member, *size, *memory, *is_its_own; /* KIND_RSS */
};

/* One sample on its way to becoming a marker. */
struct pending_marker {
    const struct perf_record *record;
    const struct recipe *recipe;
    struct perf_task task;
    struct marker_payload marker;
    struct perf_item item;
};

struct activity_key {
    uint64_t process;
    uint64_t thread; /* plus 1, for events without an id */
    uint8_t id[EVENTHEADER_ID_SIZE];
};

void perf_markers_init(struct perf_markers *markers, struct perf_processes *processes,
                       struct perf_sample_stacks *stacks)
{
    *markers = (struct perf_markers){
        .contents = stacks->contents,
        .processes = processes,
        .stacks = stacks,
        .recipes = g_array_new(false, true, sizeof(struct recipe)),
        .memory_owners = g_hash_table_new(NULL, NULL),
        .open_activities =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                  (GDestroyNotify)g_queue_free),
    };
}

void perf_markers_finish(struct perf_markers *markers)
{
    g_array_unref(markers->recipes);
    perf_process_destroy(markers->cpus);
    g_hash_table_destroy(markers->memory_owners);
    g_hash_table_destroy(markers->open_activities);
}

static bool is_named(const struct tracepoint *tracepoint, const char *system, const char *name)
{
    return tracepoint && strcmp(tracepoint->system, system) == 0 &&
           strcmp(tracepoint->name, name) == 0;
}

/* NULL if the event has no payloads, or none that can be decoded. */
static const struct tracepoint *find_format(struct perf_contents *contents,
                                            const struct perf_event *event)
{
    if (event->class != CLASS_TRACEPOINT || !(event->sample_fields & SAMPLE_RAW))
        return NULL;
    const struct tracepoint *tracepoint = tracepoints_find(contents->tracepoints, event->config);
    const char *problem = tracepoint ? tracepoint->problem : "the file has no format for it";
    if (problem)
        perf_contents_warn(contents, "%s is shown without its fields: %s", event->name, problem);
    return problem ? NULL : tracepoint;
}

static const struct recipe *find_recipe(struct perf_markers *markers,
                                        const struct perf_event *event)
{
    if (event->number >= markers->recipes->len)
        g_array_set_size(markers->recipes, event->number + 1);
    struct recipe *recipe = &g_array_index(markers->recipes, struct recipe, event->number);
    if (recipe->is_ready)
        return recipe;
    const struct tracepoint *tracepoint = find_format(markers->contents, event);
    *recipe = (struct recipe){
        .is_ready = true,
        .kind = is_named(tracepoint, "sched", "sched_switch") ? KIND_SWITCH
                : is_named(tracepoint, "kmem", "rss_stat")    ? KIND_RSS
                                                              : KIND_OTHER_EVENT,
        .name = names_intern(&markers->contents->names, event->name),
        .tracepoint = tracepoint,
        .task_name = tracepoint_find_field(tracepoint, "prev_comm"),
        .member = tracepoint_find_field(tracepoint, "member"),
        .size = tracepoint_find_field(tracepoint, "size"),
        .memory = tracepoint_find_field(tracepoint, "mm_id"),
        .is_its_own = tracepoint_find_field(tracepoint, "curr"),
    };
    const bool is_sequence =
        recipe->kind != KIND_OTHER_EVENT || (tracepoint && tracepoint->is_eventheader);
    if (is_sequence && event->period != 1)
        perf_contents_warn(markers->contents,
                           "only some %s events were recorded, since -F and -c apply to every "
                           "event; record with -e %s/period=1/",
                           event->name, event->name);
    return recipe;
}

static void add(struct perf_markers *markers, struct pending_marker *pending, enum perf_kind kind)
{
    pending->item.kind = (uint8_t)kind;
    pending->item.marker = perf_contents_add_marker(markers->contents, pending->marker);
    perf_task_add(pending->task, pending->item);
}

static void add_switch(struct perf_markers *markers, struct pending_marker *pending)
{
    const struct perf_record *record = pending->record;
    const char *name;
    size_t length;
    /* In a pid namespace, 0 stands for every task outside it. */
    if (record->tid != 0 && !perf_task_thread(pending->task)->name &&
        tracepoint_read_text(pending->recipe->task_name, record->sample.raw,
                             record->sample.raw_size, &name, &length))
        perf_processes_name(markers->processes, pending->task, name, length);
    pending->marker.name = names_intern(&markers->contents->names, "sched_switch");
    pending->marker.cpu = record->cpu;
    add(markers, pending, KIND_SWITCH);

    if (!markers->cpus) {
        markers->cpus = perf_process_create(PERF_FIRST_CPU_ID);
        markers->cpus->program = "CPUs";
    }
    const struct perf_task cpu =
        perf_process_find_task(markers->cpus, PERF_FIRST_CPU_ID + record->cpu);
    if (!perf_task_thread(cpu)->name) {
        g_autofree char *text = g_strdup_printf("CPU %u", record->cpu);
        perf_task_thread(cpu)->name = perf_contents_keep(markers->contents, text);
    }
    if (pending->item.stack != NO_STACK)
        pending->item.stack = perf_sample_stacks_store(markers->stacks, markers->cpus);
    perf_task_add(cpu, pending->item);
}

static bool read_number(const struct pending_marker *pending, const struct tracepoint_field *field,
                        int64_t *number)
{
    const struct perf_sample *sample = &pending->record->sample;
    return tracepoint_read_number(field, sample->raw, sample->raw_size, number);
}

/* A task also changes memory that is not its own: a child's while it forks, the next program's
 * while it execs, its former own while it exits, and anyone's while it reclaims. The kernel reuses
 * the ids, so that of an ended process counts only while that process gives memory back. */
static struct perf_process *find_memory_owner(struct perf_markers *markers,
                                              const struct pending_marker *pending, int64_t member,
                                              int64_t size)
{
    struct perf_process *actor = pending->task.process;
    int64_t memory = 0, is_its_own = true;
    read_number(pending, pending->recipe->memory, &memory);
    read_number(pending, pending->recipe->is_its_own, &is_its_own);
    void *key = GUINT_TO_POINTER((uint32_t)memory);
    struct perf_process *owner = key ? g_hash_table_lookup(markers->memory_owners, key) : NULL;
    if (owner && !owner->has_ended)
        return owner;
    if (is_its_own) {
        g_hash_table_insert(markers->memory_owners, key, actor);
        return actor;
    }
    return owner && owner->pid == actor->pid && size <= owner->resident[member] ? owner : NULL;
}

static bool add_resident_size(struct perf_markers *markers, struct pending_marker *pending,
                              GError **problem)
{
    static const char *const names[RSS_MEMBER_COUNT] = {"RSS Stat FILEPAGES", "RSS Stat ANONPAGES",
                                                        "RSS Stat SWAPENTS", "RSS Stat SHMEMPAGES"};
    int64_t member, size;
    if (!read_number(pending, pending->recipe->member, &member) || member < 0 ||
        member >= RSS_MEMBER_COUNT || !read_number(pending, pending->recipe->size, &size))
        return FAIL(problem, ERROR_DAMAGED, "it has no size of a known kind of memory");
    size = MAX(size, 0); /* the kernel's sum over CPUs is not exact */
    struct perf_process *owner = find_memory_owner(markers, pending, member, size);
    if (!owner)
        return true;
    if (owner != pending->task.process)
        pending->item.stack = NO_STACK;
    pending->task = perf_process_find_task(owner, owner->pid);
    pending->marker =
        (struct marker_payload){names_intern(&markers->contents->names, names[member]),
                                .change = size - owner->resident[member]};
    pending->item.amount = (uint64_t)size;
    owner->resident[member] = size;
    add(markers, pending, KIND_RSS);
    if (member == RSS_ANONYMOUS) {
        pending->marker.name = names_intern(&markers->contents->names, "Anonymous memory");
        pending->item.stack = NO_STACK;
        add(markers, pending, KIND_MEMORY);
    }
    return true;
}

static GBytes *make_activity_key(struct perf_task task, const struct eventheader *header)
{
    struct activity_key key = {(uintptr_t)task.process, .thread = 0};
    if (header->activity)
        memcpy(key.id, header->activity, sizeof key.id);
    else
        key.thread = (uint64_t)task.thread + 1;
    return g_bytes_new(&key, sizeof key);
}

/* A stop ends the latest open start with its id. False for an event that is neither. */
static bool pair_activity(struct perf_markers *markers, struct pending_marker *pending,
                          const struct eventheader *header)
{
    if (header->opcode != EVENTHEADER_ACTIVITY_START && header->opcode != EVENTHEADER_ACTIVITY_STOP)
        return false;
    const struct perf_process *process = pending->task.process;
    g_autoptr(GBytes) key = make_activity_key(pending->task, header);
    GQueue *open = g_hash_table_lookup(markers->open_activities, key);
    if (header->opcode == EVENTHEADER_ACTIVITY_START) {
        if (!open)
            g_hash_table_insert(markers->open_activities, g_bytes_ref(key), open = g_queue_new());
        g_queue_push_tail(open, GUINT_TO_POINTER(process->items->len));
        pending->item.is_unfinished = markers->has_activities = true;
        add(markers, pending, KIND_ACTIVITY);
    } else if (open) {
        struct perf_item *start =
            perf_process_item(process, GPOINTER_TO_UINT(g_queue_pop_tail(open)));
        const uint32_t stop = perf_contents_add_marker(markers->contents, pending->marker);
        perf_contents_marker(markers->contents, start->marker)->stop = stop;
        start->amount = MAX(pending->item.time, start->time);
        start->is_unfinished = false;
        if (g_queue_is_empty(open))
            g_hash_table_remove(markers->open_activities, key);
    }
    return open != NULL;
}

static bool add_eventheader(struct perf_markers *markers, struct pending_marker *pending,
                            GError **problem)
{
    struct marker_payload *marker = &pending->marker;
    struct eventheader header;
    if (!eventheader_read(marker->tracepoint, marker->payload, marker->payload_size, &header,
                          problem))
        return false;
    g_autofree char *label = eventheader_label(&header);
    marker->name = names_intern(&markers->contents->names, label);
    return pair_activity(markers, pending, &header);
}

uint32_t perf_markers_add(struct perf_markers *markers, const struct perf_record *record,
                          struct perf_task task, GError **problem)
{
    const struct recipe *recipe = find_recipe(markers, record->event);
    struct pending_marker pending = {record, recipe, task,
                                     .marker = {recipe->name, (uint32_t)record->sample.raw_size,
                                                record->sample.raw, recipe->tracepoint,
                                                .offset = record->offset},
                                     .item = {.time = record->time}};
    if (record->event->sample_fields & SAMPLE_CALLCHAIN)
        pending.item.stack = perf_sample_stacks_store(markers->stacks, task.process);
    if (recipe->kind == KIND_SWITCH && record->has_cpu) {
        add_switch(markers, &pending);
        return recipe->name;
    }
    if (recipe->kind == KIND_RSS && add_resident_size(markers, &pending, problem))
        return recipe->name;
    if (!recipe->tracepoint || !recipe->tracepoint->is_eventheader ||
        !add_eventheader(markers, &pending, problem)) {
        if (*problem)
            pending.marker.tracepoint = NULL;
        add(markers, &pending, KIND_OTHER_EVENT);
    }
    return pending.marker.name;
}

/* A program writes its marker file anew on each run, and only the times tell which run that was. So
 * spans wait until it is known when the recording ended. */

struct marker_file {
    const char *path;
    struct perf_task task; /* that mapped it */
    GArray *spans;
};

static void clear_file(void *file)
{
    g_array_unref(((struct marker_file *)file)->spans);
}

void perf_marker_files_init(struct perf_marker_files *spans, struct perf_processes *processes,
                            const struct perf_sample_stacks *stacks)
{
    *spans = (struct perf_marker_files){stacks->contents, processes, stacks->chain.resolver,
                                        g_array_new(false, false, sizeof(struct marker_file))};
    g_array_set_clear_func(spans->files, clear_file);
}

void perf_marker_files_finish(struct perf_marker_files *spans)
{
    g_array_unref(spans->files);
}

void perf_marker_files_follow(struct perf_marker_files *spans, const struct perf_record *record)
{
    const char *path = NULL;
    g_autoptr(GArray) listed = resolver_read_markers(spans->resolver, record->mapping.path, &path);
    if (!listed || !listed->len)
        return;
    const struct marker_file file = {path, perf_processes_find(spans->processes, record),
                                     g_steal_pointer(&listed)};
    g_array_append_val(spans->files, file);
}

/* perf may have seen only a part of the run, so some spans can lie before it and some after. */
static bool is_of_other_run(const struct marker_file *file, uint64_t earliest, uint64_t latest)
{
    bool all_are_before = true, all_are_after = true;
    for (unsigned i = 0; i < file->spans->len; i++) {
        const struct marker_span *span = &g_array_index(file->spans, struct marker_span, i);
        all_are_before &= span->end < earliest;
        all_are_after &= span->start > latest;
    }
    return all_are_before || all_are_after;
}

static void add_file(struct perf_contents *contents, const struct marker_file *file)
{
    for (unsigned i = 0; i < file->spans->len; i++) {
        const struct marker_span *span = &g_array_index(file->spans, struct marker_span, i);
        const struct marker_payload marker = {.name = names_intern(&contents->names, span->name)};
        perf_task_add(file->task,
                      (struct perf_item){.time = span->start,
                                         .amount = span->end,
                                         .marker = perf_contents_add_marker(contents, marker),
                                         .kind = KIND_SPAN});
        file->task.process->start = MIN(file->task.process->start, span->start);
    }
}

bool perf_marker_files_add(struct perf_marker_files *spans, uint64_t earliest, uint64_t latest)
{
    const bool can_compare = spans->contents->clock != PERF_CLOCK_OWN && earliest <= latest;
    bool has_added = false;
    for (unsigned i = 0; i < spans->files->len; i++) {
        const struct marker_file *file = &g_array_index(spans->files, struct marker_file, i);
        if (can_compare && is_of_other_run(file, earliest, latest)) {
            perf_contents_warn(spans->contents,
                               "%s is left out, since its spans lie outside the recording; if "
                               "another run wrote it, put this run's beside the recording",
                               file->path);
        } else {
            add_file(spans->contents, file);
            has_added = true;
        }
    }
    return has_added;
}
