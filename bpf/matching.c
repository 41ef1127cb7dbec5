/* Keeps a table of each thread's open calls. A second entry in one place shows that the first was
 * left without a return. */
#include "bpf/matching.h"

struct open_call {
    struct call_key key; /* first, so that the table can look a call up by its key */
    guint hit;
    unsigned losses;
    bool entry_loops;
};

struct thread {
    GHashTable *calls;
    GArray *depths;
    unsigned losses;
};

struct matching {
    const struct planner *planner;
    GHashTable *threads;
    GByteArray *verdicts;
};

const struct site *matching_find_site(const struct planner *planner, const struct hit *hit)
{
    if (hit->roles & (ROLE_BLOCKED | ROLE_PREEMPTED | ROLE_THREAD_END))
        return NULL;
    const struct site *site = planner->sites->pdata[hit->site];
    return site->probe->refusal || planner_has_dropped(planner, site->probe) ? NULL : site;
}

struct call_key matching_identify(const struct site *site, const struct hit *hit, GArray *depths)
{
    unsigned pair = site->probe->pair;
    if (!pair)
        return (struct call_key){hit->stack_pointer + (__u64)site->stack_shift,
                                 (uintptr_t)site->probe};
    if (pair >= depths->len)
        g_array_set_size(depths, pair + 1);
    unsigned *depth = &g_array_index(depths, unsigned, pair);
    if (hit->roles & ROLE_ENTRY)
        return (struct call_key){++*depth, pair};
    return (struct call_key){*depth ? (*depth)-- : 0, pair};
}

uint64_t matching_jump_target(const struct site *site, const struct hit *hit)
{
    return site->jump ? site->address + (uint64_t)hit->jump_distance : site->jump_target;
}

static guint hash_key(const void *pointer)
{
    const struct call_key *key = pointer;
    return (guint)(key->place * 31 + key->owner);
}

static gboolean keys_are_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct call_key)) == 0;
}

static void destroy_thread(void *pointer)
{
    struct thread *thread = pointer;
    g_hash_table_unref(thread->calls);
    g_array_unref(thread->depths);
    g_free(thread);
}

static struct thread *find_thread(struct matching *matching, uint32_t id)
{
    struct thread *thread = g_hash_table_lookup(matching->threads, GUINT_TO_POINTER(id));
    if (!thread) {
        thread = g_new0(struct thread, 1);
        thread->calls = g_hash_table_new_full(hash_key, keys_are_equal, g_free, NULL);
        thread->depths = g_array_new(FALSE, TRUE, sizeof(unsigned));
        g_hash_table_insert(matching->threads, GUINT_TO_POINTER(id), thread);
    }
    return thread;
}

static void enter(struct matching *matching, struct thread *thread, const struct site *site,
                  struct call_key key)
{
    struct open_call call = {key, matching->verdicts->len - 1, thread->losses,
                             site->probe->entry_loops};
    const struct open_call *earlier = g_hash_table_lookup(thread->calls, &key);
    if (call.entry_loops && earlier && earlier->losses == thread->losses)
        return;
    matching->verdicts->data[call.hit] |= VERDICT_OPENS;
    if (site->roles & ROLE_ENTRY || call.entry_loops)
        g_hash_table_add(thread->calls, g_memdup2(&call, sizeof call));
}

static void leave(struct matching *matching, struct thread *thread, const struct site *site,
                  const struct hit *hit, struct call_key key)
{
    uint64_t target = matching_jump_target(site, hit);
    const struct open_call *call = g_hash_table_lookup(thread->calls, &key);
    if (!call || (site->jump && target != site->probe->address && probe_holds(site->probe, target)))
        return;
    guint8 *verdicts = matching->verdicts->data;
    verdicts[call->hit] |=
        VERDICT_RETURNS | (call->losses != thread->losses ? VERDICT_SPANS_LOSS : 0);
    verdicts[matching->verdicts->len - 1] |= VERDICT_CLOSES;
    g_hash_table_remove(thread->calls, &key);
}

/* Left in the table, such a call would make the next one look like a turn of its loop. */
static gboolean is_unwound_loop(void *key, void *value, void *place)
{
    (void)value;
    const struct open_call *call = key;
    return call->entry_loops && call->key.place <= *(uint64_t *)place;
}

static void match_hit(void *context, const struct hit *hit, const char *captured)
{
    (void)captured;
    struct matching *matching = context;
    g_byte_array_append(matching->verdicts, &(guint8){0}, 1);
    struct thread *thread = find_thread(matching, hit->thread);
    thread->losses += (hit->roles & ROLE_AFTER_LOSS) != 0;
    if (hit->roles & ROLE_THREAD_END)
        g_hash_table_remove(matching->threads, GUINT_TO_POINTER(hit->thread));
    const struct site *site = matching_find_site(matching->planner, hit);
    if (!site || hit->roles & ROLE_THREAD_END)
        return;
    struct call_key key = matching_identify(site, hit, thread->depths);
    if (hit->roles & (ROLE_CATCH | ROLE_LONGJMP))
        g_hash_table_foreach_remove(thread->calls, is_unwound_loop, &key.place);
    if (hit->roles & (ROLE_ENTRY | ROLE_INSTANT))
        enter(matching, thread, site, key);
    if (hit->roles & ROLE_EXIT)
        leave(matching, thread, site, hit, key);
}

GByteArray *matching_judge(const struct spool *spool, uint32_t image, const struct planner *planner)
{
    g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, destroy_thread);
    g_autoptr(GByteArray) verdicts = g_byte_array_new();
    struct matching matching = {planner, threads, verdicts};
    return spool_visit(spool, image, match_hit, &matching) ? g_steal_pointer(&verdicts) : NULL;
}
