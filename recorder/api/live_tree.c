#include "recorder/api/live_tree.h"

#include <errno.h>
#include <stdio.h>

#include "recorder/api/session.h"
#include "recorder/api/stderr.h"
#include "recorder/lanes/options.h"
#include "recorder/lanes/process_state.h"
#include "recorder/tree/tree.h"

struct live_tree {
    struct mmrec_tree tree;
    struct mmrec_tree_filter filter;
    uint32_t version; /* of the filter */
    uint32_t pauses;
    bool is_guarded;
    struct mmrec_arena output;
};

/* The latest filter, which a thread adopts between two roots. Its lock is in struct
 * mmrec_process, so that a forked child finds it free. */
static struct {
    _Atomic uint32_t version;
    _Atomic uint32_t pauses; /* how often trees were turned off */
    struct mmrec_tree_filter filter;
    bool is_from_environment;
} latest;

static pthread_key_t exit_key;
static _Atomic bool has_exit_key;
static MMREC_THREAD_LOCAL struct live_tree *own_live_tree;
/* The scopes of a signal handler that interrupts the tree's own code stay out of the tree. */
static MMREC_THREAD_LOCAL volatile bool is_busy;

static void destroy_live_tree(void *unused)
{
    (void)unused;
    struct live_tree *live = own_live_tree;
    own_live_tree = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    mmrec_tree_finish(&live->tree);
    mmrec_arena_finish(&live->output);
    mmrec_system_unmap(live, sizeof *live);
}

static struct live_tree *create_live_tree(void)
{
    struct live_tree *live = has_exit_key ? mmrec_system_map(sizeof *live) : NULL;
    if (live) {
        live->tree = (struct mmrec_tree){
            .filter = &live->filter, .divisor = MMREC_MILLISECOND, .unit = "ms"};
        pthread_setspecific(exit_key, live);
    }
    return own_live_tree = live;
}

static void adopt_filter(struct live_tree *live)
{
    /* The ends of scopes are not seen while trees are off. */
    if (live->pauses != latest.pauses)
        mmrec_tree_finish(&live->tree);
    live->pauses = latest.pauses;
    if (live->tree.depth || live->version == latest.version)
        return;
    sigset_t signals;
    mmrec_system_block_signals(&signals);
    struct mmrec_process *process = mmrec_process_get();
    if (mmrec_lock_take(&process->tree_filter_lock)) {
        live->filter = latest.filter;
        live->is_guarded = latest.is_from_environment;
        live->version = latest.version;
        mmrec_lock_release(&process->tree_filter_lock);
    }
    mmrec_system_restore_signals(&signals);
}

struct mmrec_scope mmrec_live_tree_begin(const char *label, struct mmrec_scope scope)
{
    if (!mmrec_session_is_active(MMREC_ACTIVE_TREES) || is_busy || mmrec_flusher_is_self())
        return scope;
    is_busy = true;
    int saved_errno = errno;
    struct live_tree *live = own_live_tree ? own_live_tree : create_live_tree();
    if (live) {
        adopt_filter(live);
        uint64_t now = mmrec_monotonic_now();
        struct mmrec_scope held =
            scope.token ? scope : (struct mmrec_scope){now, MMREC_TREE_ONLY_TOKEN};
        if (mmrec_tree_open(&live->tree, label ? label : "(null)",
                            (struct mmrec_tree_mark){{held.start, held.token}, now}))
            scope = held;
    }
    errno = saved_errno;
    is_busy = false;
    return scope;
}

static void add_line(void *context, size_t indent, const char *lead, const char *label,
                     const char *tail)
{
    struct live_tree *live = context;
    struct mmrec_arena *output = &live->output;
    size_t label_length = strlen(label);
    char *line =
        mmrec_arena_extend(output, indent + strlen(lead) + label_length + strlen(tail) + 1);
    if (!line) {
        live->tree.is_short_of_memory = true;
        return;
    }
    char *shown_label = stpcpy((char *)memset(line, ' ', indent) + indent, lead);
    stpcpy(stpcpy(shown_label, label), tail);
    mmrec_stderr_disarm(shown_label, label_length);
    output->size--; /* the end of the string */
}

static void print_output(struct live_tree *live)
{
    static const char gap[] = "mmrec: memory ran out, so this tree lacks some scopes\n";
    mmrec_stderr_print(live->output.bytes, live->output.size, live->is_guarded);
    if (live->tree.is_short_of_memory)
        mmrec_stderr_print(gap, strlen(gap), live->is_guarded);
    live->tree.is_short_of_memory = false;
    live->output.size = 0;
}

/* How many open scopes end with `scope`: none if it is not in the tree, and more than one if
 * longjmp skipped some. */
static size_t count_ending(const struct mmrec_tree *tree, struct mmrec_scope scope)
{
    size_t cursor = 0, count = 1;
    for (const struct mmrec_tree_mark *mark; (mark = mmrec_tree_next_open(tree, &cursor));
         count++) {
        if (mark->key[0] == scope.start && mark->key[1] == scope.token)
            return count;
        if (mark->key[0] < scope.start)
            break;
    }
    return 0;
}

void mmrec_live_tree_end(struct mmrec_scope scope)
{
    struct live_tree *live = own_live_tree;
    if (!live || is_busy || live->pauses != latest.pauses)
        return;
    is_busy = true;
    int saved_errno = errno;
    size_t count = count_ending(&live->tree, scope);
    for (uint64_t now = count ? mmrec_monotonic_now() : 0; count; count--) {
        uint64_t start = mmrec_tree_next_open(&live->tree, &(size_t){0})->start;
        if (mmrec_tree_close(&live->tree, now - start, add_line, live))
            print_output(live);
    }
    errno = saved_errno;
    is_busy = false;
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, destroy_live_tree) == 0;
}

static int set_filter(const char *text, bool is_from_environment, char *error, size_t error_size)
{
    struct mmrec_tree_filter filter = {0};
    const char *problem = text ? mmrec_tree_filter_parse(&filter, text) : NULL;
    if (problem) {
        snprintf(error, error ? error_size : 0, "bad filter \"%.100s\": %s", text, problem);
        return -EINVAL;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct mmrec_shield shield;
    mmrec_shield_raise(&shield);
    pthread_once(&once, create_exit_key);
    struct mmrec_process *process = mmrec_process_get();
    bool is_set = process && mmrec_lock_take(&process->tree_filter_lock);
    if (is_set) {
        latest.filter = filter;
        latest.is_from_environment = is_from_environment;
        latest.version++;
        latest.pauses += !filter.depth;
        mmrec_lock_release(&process->tree_filter_lock);
    }
    mmrec_shield_lower(&shield);
    if (filter.depth)
        mmrec_clock_check_tsc_ban();
    if (is_set)
        mmrec_session_watch(filter.depth);
    return is_set ? 0 : -EBUSY;
}

int mmrec_print_trees(const char *filter, char *error, size_t error_size)
{
    return set_filter(filter, false, error, error_size);
}

MMREC_CONSTRUCTOR static void start_from_environment(void)
{
    const char *filter = mmrec_environment("MMREC_TREE");
    if (!filter)
        return;
    char message[256] = "";
    mmrec_stderr_init();
    if (set_filter(filter, true, message, sizeof message))
        mmrec_warn("MMREC_TREE is ignored", message);
}

/* A plugin that has the static library in it may be unloaded while threads live on. */
MMREC_DESTRUCTOR static void stop_watching(void)
{
    if (atomic_exchange(&has_exit_key, false))
        pthread_key_delete(exit_key);
}
