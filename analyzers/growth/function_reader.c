/* A change to a line often shows as cost in malloc, or in an iterator that the compiler inlined.
 * So the cost of library code goes to the line of the program's own source that called it.
 * A change also moves code between a function and its pieces, such as parse.cold, so those are one.
 */
#include "analyzers/growth/function_reader.h"

#include "analyzers/costs/location_set.h"
#include "analyzers/costs/walk.h"
#include "decoder/base/pair_map.h"
#include "decoder/demangle/demangle.h"

#define LIBC_START "__libc_start_main"

/* What is the same for every stack that has one frame. */
struct frame_facts {
    uint32_t name;
    bool is_piece;
    bool is_library;
    bool is_kept;
    struct function_cost *function;
};

enum phase {
    PHASE_ENTRY,      /* the process's entry point */
    PHASE_LIBC_START, /* LIBC_START itself, which also calls main and the constructors */
    PHASE_STARTUP,
    PHASE_PROGRAM,
};

/* What is known of one of the profile's stack entries. */
struct entry_facts {
    uint32_t stack; /* in function_costs.stacks, without the frames within libraries */
    uint32_t owner; /* the entry that gets this one's cost */
    uint32_t own;   /* the innermost entry in the program's own source, or NO_STACK */
    uint8_t phase;
    bool takes_libraries; /* the owner gets the cost of library code that is called from here */
};

struct function_reader {
    struct function_costs *costs;
    const struct profile *profile;
    const struct function_choice *choice;
    GHashTable *frames; /* from struct source_frame to struct frame_facts */
    GArray *entries;    /* of struct entry_facts */
    GArray *calls;      /* of uint64_t, by name */
    struct pair_map hosts;
    GArray *hostings;
};

/* That a function had a cost within `host`, which is the function itself where it is not inlined.
 */
struct hosting {
    struct function_cost *function;
    uint32_t host;
};

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
    for (; text && *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}

static bool is_library(const struct stack_entry *entry)
{
    static const char *const folders[] = {"/usr/lib", "/lib/", "/lib64/", NULL};
    static const char *const sources[] = {"/usr/include/", "/usr/lib/",      "/rustc/",
                                          "/rust/deps/",   "/usr/src/rustc", NULL};
    const char *module = entry->location->module, *file = entry->frame->file;
    return entry->location->origin == CODE_OF_KERNEL ||
           g_str_has_suffix(entry->frame->function, "@plt") ||
           (has_any_prefix(module, folders) && strstr(module, ".so")) ||
           has_any_prefix(file, sources) ||
           (file && (strstr(file, "/include/c++/") || strstr(file, "/lib/rustlib/")));
}

static uint32_t intern_owner(struct function_costs *costs, const char *name)
{
    g_autofree char *owner = g_strndup(name, demangle_owner_length(name));
    return names_intern(&costs->names, owner);
}

static struct frame_facts *find_frame(struct function_reader *reader,
                                      const struct stack_entry *entry)
{
    struct frame_facts *facts = g_hash_table_lookup(reader->frames, entry->frame);
    if (facts)
        return facts;
    const struct function_choice *choice = reader->choice;
    const char *name = entry->frame->function;
    facts = g_new0(struct frame_facts, 1);
    facts->name = intern_owner(reader->costs, name);
    facts->is_piece = name[demangle_owner_length(name)];
    facts->is_library = is_library(entry);
    facts->is_kept = facts->is_library && choice->keeps && choice->keeps(choice->context, name);
    g_hash_table_insert(reader->frames, (void *)(uintptr_t)entry->frame, facts);
    return facts;
}

/* A static program sets the C library up after its entry point, at a cost that follows its path
 * and its environment. */
static enum phase find_phase(enum phase caller, bool has_caller, const char *name)
{
    static const char *const startup[] = {"__libc_", "__tunable", "_dl_", "__init_", NULL};
    static const char *const program[] = {"__libc_start_", "__libc_csu_init", NULL};
    if (!has_caller)
        return strcmp(name, "_start") == 0 ? PHASE_ENTRY : PHASE_PROGRAM;
    if (caller == PHASE_ENTRY)
        return g_str_has_prefix(name, LIBC_START) ? PHASE_LIBC_START : PHASE_PROGRAM;
    if (caller == PHASE_LIBC_START)
        return has_any_prefix(name, startup) && !has_any_prefix(name, program) ? PHASE_STARTUP
                                                                               : PHASE_PROGRAM;
    return caller;
}

static struct entry_facts *entry_at(const struct function_reader *reader, uint32_t number)
{
    return &g_array_index(reader->entries, struct entry_facts, number);
}

static struct entry_facts describe_entry(struct function_reader *reader, uint32_t number)
{
    const struct stack_entry *entry = profile_stack_entry(reader->profile, number);
    const struct frame_facts *frame = find_frame(reader, entry);
    const struct entry_facts *caller = entry_at(reader, entry->caller);
    struct entry_facts facts = *caller;
    facts.phase =
        (uint8_t)find_phase(caller->phase, entry->caller != NO_STACK, entry->frame->function);
    reader->costs->has_named_startup |= facts.phase == PHASE_LIBC_START;
    const bool is_own = !frame->is_library && entry->frame->file;
    if (!frame->is_library || frame->is_kept || !caller->takes_libraries) {
        facts.owner = number;
        facts.takes_libraries = is_own || frame->is_kept;
        facts.own = is_own ? number : caller->own;
        const bool is_in_owner =
            frame->is_piece && caller->stack != NO_STACK &&
            stack_table_frame(&reader->costs->stacks, caller->stack) == frame->name;
        /* Without its debug information, glibc's caller of main has no name. */
        const bool is_libc_start = caller->phase == PHASE_LIBC_START && frame->is_library;
        if (facts.phase == PHASE_PROGRAM && !is_in_owner && !is_libc_start &&
            !g_str_has_prefix(entry->frame->function, "__libc_start_"))
            facts.stack = stack_table_intern(&reader->costs->stacks, caller->stack, frame->name);
    }
    return facts;
}

/* An entry comes after its caller. */
static const struct entry_facts *find_entry(struct function_reader *reader, uint32_t number)
{
    while (reader->entries->len <= number) {
        const struct entry_facts facts = describe_entry(reader, reader->entries->len);
        g_array_append_val(reader->entries, facts);
    }
    return entry_at(reader, number);
}

static void note_heaviest(struct function_reader *reader, struct function_cost *function,
                          const struct entry_facts *facts, const char *host)
{
    struct function_costs *costs = reader->costs;
    const struct stack_entry *owner = profile_stack_entry(reader->profile, facts->owner);
    function->is_inlined = stack_entry_is_inlined(owner);
    function->host = names_text(&costs->names, intern_owner(costs, host));
    function->module = function_costs_keep(costs, owner->location->module);
    function->build_id = function_costs_keep(costs, owner->location->build_id);
    const struct source_frame *own =
        facts->own == NO_STACK ? NULL : profile_stack_entry(reader->profile, facts->own)->frame;
    function->own_file = own ? function_costs_keep(costs, own->file) : NULL;
    function->own_line = own ? own->line : 0;
}

static void add_line(struct function_cost *function, const struct source_frame *frame,
                     uint64_t cost)
{
    if (!frame->file || !frame->line)
        return;
    const uint32_t first = frame->first_line ? MIN(frame->first_line, frame->line) : frame->line;
    function->first_line = function->lines->len ? MIN(function->first_line, first) : first;
    struct line_cost *line = function_cost_intern_line(function, frame->line);
    line->cost = sum_or_most(line->cost, cost);
}

static void add_stack_cost(struct function_costs *costs, uint32_t stack,
                           const struct function_cost *function, uint64_t cost)
{
    if (stack == NO_STACK || function_costs_stack_name(costs, stack) != function->name)
        return;
    g_array_set_size(costs->stack_costs, costs->stacks.last + 1);
    struct stack_cost *sum = &g_array_index(costs->stack_costs, struct stack_cost, stack);
    *sum = (struct stack_cost){function, sum_or_most(sum->self, cost)};
}

static void note_host(struct function_reader *reader, const struct frame_facts *frame,
                      const char *host)
{
    const struct hosting hosting = {frame->function, intern_owner(reader->costs, host)};
    /* A function that has this name in another file is too rare to tell apart here. */
    if (pair_map_find(&reader->hosts, frame->name, hosting.host))
        return;
    pair_map_add(&reader->hosts, frame->name, hosting.host, 1);
    g_array_append_val(reader->hostings, hosting);
}

static void add_cost(struct function_reader *reader, const struct event *event)
{
    struct function_costs *costs = reader->costs;
    if (event->stack == NO_STACK)
        return;
    const struct entry_facts *facts = find_entry(reader, event->stack);
    if (facts->phase == PHASE_LIBC_START || facts->phase == PHASE_STARTUP) {
        costs->startup = sum_or_most(costs->startup, event->weight);
        return;
    }
    const struct stack_entry *owner = profile_stack_entry(reader->profile, facts->owner);
    const char *host = owner->location->frames[owner->location->frame_count - 1].function;
    struct frame_facts *frame = find_frame(reader, owner);
    if (!frame->function) {
        frame->function = function_costs_intern(costs, names_text(&costs->names, frame->name),
                                                owner->frame->file);
        note_host(reader, frame, host);
    }
    struct function_cost *function = frame->function;
    function->self = sum_or_most(function->self, event->weight);
    add_line(function, owner->frame, event->weight);
    if (event->type == EVENT_SAMPLE) /* a merged cost has no callers */
        add_stack_cost(costs, facts->stack, function, event->weight);
    if (event->weight > function->heaviest) {
        function->heaviest = event->weight;
        note_heaviest(reader, function, facts, host);
    }
}

static void add_sample(void *context, const struct event *sample)
{
    struct function_reader *reader = context;
    if (!event_is_merged_stack(reader->profile, sample))
        add_cost(reader, sample);
}

static uint64_t *find_calls(const struct function_reader *reader, uint32_t name)
{
    g_array_set_size(reader->calls, MAX(reader->calls->len, name + 1));
    return &g_array_index(reader->calls, uint64_t, name);
}

static void add_figure(void *context, const struct event *figure)
{
    struct function_reader *reader = context;
    if (figure->figure == FIGURE_MERGED_COST) {
        add_cost(reader, figure);
    } else if (event_is_calls(figure) && figure->stack != NO_STACK) {
        const struct stack_entry *entry = profile_stack_entry(reader->profile, figure->stack);
        const struct frame_facts *frame = find_frame(reader, entry);
        uint64_t *calls = find_calls(reader, frame->name);
        *calls = sum_or_most(*calls, frame->is_piece ? 0 : figure->weight);
    }
}

bool function_costs_add_profile(struct function_costs *costs, struct profile *profile,
                                const struct function_choice *choice, GError **error)
{
    static const struct visitor visitor = {.sample = add_sample, .figure = add_figure};
    g_autoptr(GHashTable) frames = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) entries = g_array_new(false, true, sizeof(struct entry_facts));
    g_autoptr(GArray) calls = g_array_new(false, true, sizeof(uint64_t));
    g_autoptr(GArray) hostings = g_array_new(false, false, sizeof(struct hosting));
    g_array_set_size(entries, NO_STACK + 1);
    struct function_reader reader = {
        costs, profile, choice, frames, entries, calls, .hostings = hostings};
    const uint64_t time = profile_recording_time(profile);
    if (time && (!costs->recorded_at || time < costs->recorded_at))
        costs->recorded_at = time;
    struct walk_totals totals = {0};
    const bool is_read = walk_profile(profile, &visitor, &reader, &totals, error);
    for (unsigned i = 0; i < hostings->len; i++) {
        const struct hosting *hosting = &g_array_index(hostings, struct hosting, i);
        hosting->function->calls =
            sum_or_most(hosting->function->calls, *find_calls(&reader, hosting->host));
    }
    pair_map_clear(&reader.hosts);
    return is_read;
}
