/* A small stack on which handlers may interrupt each other: a place is taken before it is filled,
 * and read before it is given back. */
#include "recorder/hooks/signal_calls.h"

#include "recorder/hooks/function_ids.h"

void mmrec_interrupting_begin(struct mmrec_lane *lane, uintptr_t function)
{
    struct mmrec_calls *calls = lane->calls;
    mmrec_string id = mmrec_label_function(lane, false, function);
    uint32_t depth = calls->interrupting_count++;
    bool has_room = depth < MMREC_MOST_DEFERRED;
    struct mmrec_scope scope = {0};
    if (id != MMREC_LEFT_OUT)
        scope = mmrec_scope_push(lane, false, has_room ? id : MMREC_NO_STRING);
    if (has_room) {
        calls->interrupting[depth].function = function;
        calls->interrupting[depth].scope = scope;
    }
}

void mmrec_interrupting_abandon(struct mmrec_lane *lane, uint32_t kept)
{
    struct mmrec_calls *calls = lane->calls;
    for (uint32_t depth = calls->interrupting_count; depth > kept;
         calls->interrupting_count = depth)
        if (--depth < MMREC_MOST_DEFERRED && calls->interrupting[depth].scope.token)
            mmrec_lane_lose(lane);
}

void mmrec_interrupting_end(struct mmrec_lane *lane, uintptr_t function)
{
    struct mmrec_calls *calls = lane->calls;
    uint32_t count = calls->interrupting_count;
    if (count > MMREC_MOST_DEFERRED) {
        calls->interrupting_count--;
        return;
    }
    while (count && calls->interrupting[count - 1].function != function)
        count--;
    if (!count)
        return;
    mmrec_interrupting_abandon(lane, count);
    mmrec_scope_pop(lane, false, calls->interrupting[count - 1].scope, MMREC_TYPE_INTERVAL,
                    MMREC_NOW);
    calls->interrupting_count--;
}
