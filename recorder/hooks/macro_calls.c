/* Records the macros of the program's copies of libmmrec, among the calls. */
#include "recorder/api/hooks_link.h"

#include "recorder/api/live_tree.h"
#include "recorder/api/session.h"
#include "recorder/hooks/call_stack.h"
#include "recorder/hooks/lifetime.h"

const struct mmrec_host *mmrec_host; /* this copy has none */

/* Or a scope would begin inside calls that are over, and be ended with them. */
static void end_stale_calls(uintptr_t stack)
{
    struct mmrec_lane *lane = mmrec_session_open_lane();
    if (lane && lane->calls && mmrec_calls_seem_over(lane->calls, stack) &&
        mmrec_lane_enter(lane, MMREC_STACK_ADDRESS())) {
        mmrec_calls_end_below(lane, stack);
        mmrec_lane_leave(lane);
    }
}

static struct mmrec_scope begin(struct mmrec_site *site, uintptr_t stack)
{
    end_stale_calls(stack);
    return mmrec_scope_begin(site);
}

static struct mmrec_scope begin_texts(const char *const *texts, size_t count, uintptr_t stack)
{
    end_stale_calls(stack);
    return mmrec_scope_begin_texts(texts, count);
}

static struct mmrec_scope begin_number(const char *label, int64_t number, uintptr_t stack)
{
    end_stale_calls(stack);
    return mmrec_scope_begin_number(label, number);
}

const struct mmrec_host *mmrec_offer_host_1(void)
{
    static const struct mmrec_host host = {
        .scope_begin = begin,
        .scope_begin_texts = begin_texts,
        .scope_begin_number = begin_number,
        .scope_end = mmrec_scope_end,
        .site_instant = mmrec_site_instant,
        .site_value = mmrec_site_value,
        .site_count = mmrec_site_count,
        .name_thread = mmrec_name_thread,
        .flush = mmrec_flush,
    };
    return mmrec_hooks_are_ready() ? &host : NULL;
}

/* Trees are printed by the copy that the program called. */
struct mmrec_scope mmrec_live_tree_begin(const char *label, struct mmrec_scope scope)
{
    (void)label;
    return scope;
}

void mmrec_live_tree_end(struct mmrec_scope scope)
{
    (void)scope;
}
