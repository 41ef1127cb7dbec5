/* Keeps a table of a thread's open calls. A second entry with the same key shows that the first
 * call was left without a return. */
#include "bpf/calls/matching.h"

struct matching {
    GHashTable *calls;
    GHashTable *met; /* of struct call_key, or NULL */
    GArray *depths;  /* of each pair of markers */
    unsigned losses;
};

static guint hash_key(const void *pointer)
{
    const struct call_key *key = pointer;
    return (guint)(key->place * 31 + key->owner);
}

static gboolean keys_are_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct call_key)) == 0;
}

static void forget_call(void *pointer)
{
    struct matched_call *call = pointer;
    if (call->fate == FATE_OPEN)
        call->fate = FATE_GONE;
    g_rc_box_release(call);
}

struct matching *matching_create(bool finds_orphans)
{
    struct matching *matching = g_new(struct matching, 1);
    *matching = (struct matching){
        .calls = g_hash_table_new_full(hash_key, keys_are_equal, forget_call, NULL),
        .met = finds_orphans ? g_hash_table_new_full(hash_key, keys_are_equal, g_free, NULL) : NULL,
        .depths = g_array_new(FALSE, TRUE, sizeof(unsigned)),
    };
    return matching;
}

void matching_destroy(struct matching *matching)
{
    if (!matching)
        return;
    g_hash_table_unref(matching->calls);
    g_clear_pointer(&matching->met, g_hash_table_unref);
    g_array_unref(matching->depths);
    g_free(matching);
}

static struct call_key identify(struct matching *matching, const struct site *site,
                                const struct hit *hit)
{
    unsigned pair = site->probe->pair;
    if (!pair)
        return (struct call_key){hit->stack_pointer + (__u64)site->stack_shift,
                                 (uintptr_t)site->probe};
    if (pair >= matching->depths->len)
        g_array_set_size(matching->depths, pair + 1);
    unsigned *depth = &g_array_index(matching->depths, unsigned, pair);
    if (hit->roles & ROLE_ENTRY)
        return (struct call_key){++*depth, pair};
    return (struct call_key){*depth ? (*depth)-- : 0, pair};
}

static void match_entry(struct matching *matching, const struct site *site, struct match *match)
{
    const struct matched_call call = {match->key, FATE_OPEN, matching->losses,
                                      .entry_loops = site->probe->entry_loops};
    const struct matched_call *earlier = g_hash_table_lookup(matching->calls, &match->key);
    if (call.entry_loops && earlier && earlier->losses == matching->losses)
        return;
    match->opened = g_rc_box_new(struct matched_call);
    *match->opened = call;
    if (site->roles & ROLE_ENTRY || call.entry_loops)
        g_hash_table_add(matching->calls, g_rc_box_acquire(match->opened));
}

static void match_exit(struct matching *matching, struct match *match)
{
    struct matched_call *call = g_hash_table_lookup(matching->calls, &match->key);
    if (!call)
        return;
    call->fate = FATE_RETURNS;
    call->spans_loss = call->losses != matching->losses;
    match->closes = true;
    g_hash_table_remove(matching->calls, &match->key);
}

/* An unwound call of a function that jumps back to its entry must leave the table, or the next call
 * would look like such a jump. */
static gboolean is_unwound_loop(void *key, void *value, void *place)
{
    (void)value;
    const struct matched_call *call = key;
    return call->entry_loops && call->key.place <= *(uint64_t *)place;
}

struct match matching_add(struct matching *matching, const struct hit *hit, const struct site *site)
{
    matching->losses += (hit->roles & ROLE_AFTER_LOSS) != 0;
    if (!site)
        return (struct match){0};
    const struct probe *probe = site->probe;
    const uint64_t target =
        site->jump ? site->address + (uint64_t)hit->jump_distance : site->jump_target;
    const bool enters = hit->roles & (ROLE_ENTRY | ROLE_INSTANT);
    const bool leaves = hit->roles & ROLE_EXIT &&
                        !(site->jump && target != probe->address && probe_holds(probe, target));
    struct match match = {identify(matching, site, hit), .jump_target = target};
    if (hit->roles & (ROLE_CATCH | ROLE_LONGJMP))
        g_hash_table_foreach_remove(matching->calls, is_unwound_loop, &match.key.place);
    if (enters)
        match_entry(matching, site, &match);
    if (leaves)
        match_exit(matching, &match);
    if (matching->met && (enters || leaves) && !g_hash_table_contains(matching->met, &match.key)) {
        g_hash_table_add(matching->met, g_memdup2(&match.key, sizeof match.key));
        match.is_orphan = !enters;
    }
    return match;
}

bool matching_has_met(const struct matching *matching, const struct probe *probe, uint64_t place)
{
    return g_hash_table_contains(matching->met, &(struct call_key){place, (uintptr_t)probe});
}
