/* The pairing of hits, on lists that stand in for the ring. */
#include "bpf/calls/pairing.h"
#include "tests/unit/unit.h"

/* Three functions, one that loops to its entry, a return address, and a pair of markers. */
enum subject {
    A,
    B,
    C,
    LOOP,
    BACK,
    PAIR,
    SUBJECT_COUNT
};

enum {
    UNPROBED = 0x9000,
    END_OF_RUN = 99,
    MOST_HITS = 8,
    THREAD = 100,
};

#define ADDRESS(subject) (UINT64_C(0x1000) * ((subject) + 1))

/* A row's hits come at the times 1, 2, 3 and so on. Each has a site of its own. */
struct step {
    uint16_t roles;
    enum subject subject;
    uint64_t place; /* the stack pointer, or the start of a wait */
    uint64_t jump_target;
    uint32_t thread;
    uint64_t return_address;
    uint64_t time; /* or 0 */
    bool expires;  /* the hits so far stop waiting after this one */
};

/* An event is "TEXT START-END". "?" follows an inferred end, and "~" an estimate. */
struct row {
    const char *name;
    struct step steps[MOST_HITS + 1];
    const char *events;
    uint64_t trap_cost;
    struct step sampled; /* a call that the samples show from `time` on */
};

#define HIT(what, whose, where) .roles = (what), .subject = (whose), .place = (where)
#define ENTER(subject, place) HIT(ROLE_ENTRY, subject, place)
#define LEAVE(subject, place) HIT(ROLE_EXIT, subject, place)
#define JUMP(subject, place, target) LEAVE(subject, place), .jump_target = (target)

#define TAIL(subject, place, roles)                                    \
    HIT(ROLE_EXIT | (roles), subject, place), .jump_target = UNPROBED, \
                                              .return_address = ADDRESS(BACK)
#define RETURN(place) HIT(ROLE_RETURN, BACK, place), .return_address = ADDRESS(BACK)

static const struct row rows[] = {
    {"calls nest",
     {{ENTER(A, 90)}, {ENTER(B, 80)}, {LEAVE(B, 80)}, {LEAVE(A, 90)}},
     .events = "b 2-3, a 1-4"},
    {"recursion is told apart by the stack pointer",
     {{ENTER(A, 90)}, {ENTER(A, 80)}, {LEAVE(A, 80)}, {LEAVE(A, 90)}},
     .events = "a 2-3, a 1-4"},
    {"one instruction is both entry and exit",
     {{HIT(ROLE_ENTRY | ROLE_EXIT, A, 90)}},
     .events = "a 1-1"},
    {"an exit without an entry is ignored",
     {{LEAVE(A, 90)}, {ENTER(B, 90)}, {LEAVE(B, 90)}},
     .events = "b 2-3"},
    {"open calls end with the run", {{ENTER(A, 90)}, {ENTER(B, 80)}}, .events = "b 2-99?, a 1-99?"},
    {"open calls end with their thread",
     {{ENTER(A, 90)}, {.roles = ROLE_THREAD_END}, {LEAVE(A, 90)}},
     .events = "a 1-2"},
    {"a signal leaves them unfinished",
     {{ENTER(A, 90)}, {.roles = ROLE_THREAD_END | ROLE_KILLED}},
     .events = "a 1-2?"},
    {"threads have stacks of their own",
     {{ENTER(A, 90)}, {ENTER(A, 90), .thread = 1}, {LEAVE(A, 90)}, {LEAVE(A, 90), .thread = 1}},
     .events = "a 1-3, a 2-4"},
    {"a second entry in one place ends the first",
     {{ENTER(A, 90)}, {ENTER(A, 90)}, {LEAVE(A, 90)}},
     .events = "a 1-2?, a 2-3"},
    {"longjmp ends the calls below its target",
     {{ENTER(A, 90)}, {ENTER(B, 80)}, {ENTER(C, 70)}, {HIT(ROLE_LONGJMP, A, 88)}, {LEAVE(A, 90)}},
     .events = "c 3-4?, b 2-4?, a 1-5"},
    {"a catch ends the call in whose place it is",
     {{ENTER(A, 90)}, {ENTER(B, 80)}, {HIT(ROLE_CATCH, A, 80)}, {LEAVE(A, 90)}},
     .events = "b 2-3?, a 1-4"},
    {"a handler on a higher stack nests in a call that returns",
     {{ENTER(A, 90)}, {ENTER(B, 500)}, {LEAVE(B, 500)}, {LEAVE(A, 90)}},
     .events = "b 2-3, a 1-4"},
    {"a suspended coroutine is cut off",
     {{ENTER(A, 90)}, {ENTER(B, 500)}, {LEAVE(A, 90)}, {LEAVE(B, 500)}},
     .events = "b 2-3?, a 1-3"},
    {"a tail call ends with its probed callee",
     {{ENTER(A, 90)}, {JUMP(A, 90, ADDRESS(B))}, {ENTER(B, 90)}, {LEAVE(B, 90)}},
     .events = "b 3-4, a 1-4"},
    {"a tail call of other code ends at the jump",
     {{ENTER(A, 90)}, {JUMP(A, 90, UNPROBED)}, {ENTER(B, 90)}, {LEAVE(B, 90)}},
     .events = "a 1-2?, b 3-4"},
    {"a jump back to the entry is no call",
     {{ENTER(LOOP, 90)}, {ENTER(LOOP, 90)}, {LEAVE(LOOP, 90)}},
     .events = "loop 1-3"},
    {"a loop that was unwound is called anew",
     {{ENTER(LOOP, 80)}, {HIT(ROLE_CATCH, A, 80)}, {ENTER(LOOP, 80)}, {LEAVE(LOOP, 80)}},
     .events = "loop 1-2?, loop 3-4"},
    {"an exit after a loss may be another call's",
     {{ENTER(A, 90)}, {HIT(ROLE_EXIT | ROLE_AFTER_LOSS, A, 90)}, {ENTER(A, 90)}, {LEAVE(A, 90)}},
     .events = "a 1-2?, a 3-4"},
    {"a tail call ends at its return address",
     {{ENTER(A, 90)}, {TAIL(A, 90, ROLE_WATCHED)}, {ENTER(B, 70)}, {LEAVE(B, 70)}, {RETURN(90)}},
     .events = "b 3-4, a 1-5"},
    {"a watched tail callee may end in another probed function",
     {{ENTER(A, 90)},
      {TAIL(A, 90, ROLE_WATCHED)},
      {ENTER(B, 90)},
      {TAIL(B, 90, ROLE_WATCHED)},
      {RETURN(90)}},
     .events = "b 3-5, a 1-5"},
    {"a deeper call's return to the same address is not the end",
     {{ENTER(A, 90)}, {TAIL(A, 90, ROLE_WATCHED)}, {RETURN(50)}, {RETURN(90)}},
     .events = "a 1-4"},
    {"a return address that got its probe late gives an inferred end",
     {{ENTER(A, 90)}, {TAIL(A, 90, 0)}, {RETURN(90)}},
     .events = "a 1-3?"},
    {"a return that was missed does not stretch the call",
     {{ENTER(A, 90)}, {TAIL(A, 90, 0)}, {ENTER(B, 90), .time = 50}, {LEAVE(B, 90), .time = 60}},
     .events = "a 1-2?, b 50-60"},
    {"a call that is in doubt for too long is taken for gone",
     {{ENTER(A, 90)}, {ENTER(B, 500)}, {LEAVE(B, 500), .expires = true}, {LEAVE(A, 90)}},
     .events = "a 1-2?, b 2-3"},
    {"the traps' cost is taken out of a function and its caller",
     {{ENTER(A, 90), .time = 10},
      {ENTER(B, 80), .time = 20},
      {LEAVE(B, 80), .time = 24},
      {LEAVE(A, 90), .time = 26},
      {.roles = ROLE_THREAD_END, .time = 40}},
     .events = "b 17-18, a 10-19, overhead 30-40",
     .trap_cost = 3},
    {"so is a pause of the collector's",
     {{ENTER(A, 90)}, {.roles = ROLE_PAUSED, .place = 5, .time = 25}, {LEAVE(A, 90), .time = 30}},
     .events = "a 1-10, overhead 79-99"},
    {"a call that was under way starts at its first sample",
     {{LEAVE(A, 70), .time = 20},
      {LEAVE(A, 90), .time = 30},
      {ENTER(A, 90), .time = 40},
      {LEAVE(A, 90), .time = 50}},
     .events = "a 7-30~, a 40-50",
     .sampled = {ENTER(A, 90), .time = 7}},
    {"it starts no earlier than the call around it",
     {{ENTER(B, 95), .time = 10}, {LEAVE(A, 90), .time = 30}, {LEAVE(B, 95), .time = 40}},
     .events = "a 10-30~, b 10-40",
     .sampled = {ENTER(A, 90), .time = 7}},
    {"it ends with its thread, around the open calls",
     {{ENTER(B, 80), .time = 10}, {.roles = ROLE_THREAD_END, .time = 20}},
     .events = "b 10-20, a 7-20~",
     .sampled = {ENTER(A, 90), .time = 7}},

    {"markers pair by depth, wherever the stack is",
     {{ENTER(PAIR, 10)}, {ENTER(PAIR, 90)}, {LEAVE(PAIR, 50)}, {LEAVE(PAIR, 70)}},
     .events = "pair 2-3, pair 1-4"},
    {"an instant opens no call",
     {{ENTER(A, 90)}, {HIT(ROLE_INSTANT, B, 80)}, {LEAVE(A, 90)}},
     .events = "b 2, a 1-3"},
    {"a wait starts no earlier than the hit before it",
     {{ENTER(A, 90)}, {.roles = ROLE_BLOCKED, .place = 0}, {LEAVE(A, 90)}},
     .events = "[blocked] 1-2, a 1-3"},
    {"a wait after a tail call follows the call's end",
     {{ENTER(A, 90)}, {JUMP(A, 90, UNPROBED)}, {.roles = ROLE_PREEMPTED, .place = 2}},
     .events = "a 1-2?, [preempted] 2-3"},
};

struct replay {
    const struct row *row;
    struct probe probes[SUBJECT_COUNT];
    GString *events;
    bool has_ended;
    uint64_t starts[2][MOST_HITS]; /* of each thread's open intervals */
    unsigned depths[2];
};

static void describe(void *context, const struct paired_event *event)
{
    struct replay *replay = context;
    GString *text = replay->events;
    replay->has_ended |= event->type == PAIRED_THREAD_END;
    if (event->type == PAIRED_BEGIN)
        replay->starts[event->thread - THREAD][replay->depths[event->thread - THREAD]++] =
            event->start;
    if (event->type == PAIRED_INTERVAL) {
        assert_int_not_equal(replay->depths[event->thread - THREAD], 0);
        assert_int_equal(
            replay->starts[event->thread - THREAD][--replay->depths[event->thread - THREAD]],
            event->start);
    }
    if (event->type == PAIRED_THREAD_END)
        assert_int_equal(replay->depths[event->thread - THREAD], 0);
    if (event->type == PAIRED_THREAD_END || event->type == PAIRED_BEGIN)
        return;
    g_string_append_printf(text, "%s%s %d", text->len ? ", " : "",
                           event->type == PAIRED_OVERHEAD ? "overhead" : event->text,
                           (int)event->start);
    if (event->type != PAIRED_INSTANT)
        g_string_append_printf(text, "-%d%s%s", (int)event->end, event->is_unfinished ? "?" : "",
                               event->type == PAIRED_ESTIMATE ? "~" : "");
}

static void list_sampled_calls(void *context, GArray *calls)
{
    const struct replay *replay = context;
    const struct step *step = &replay->row->sampled;
    const struct sampled_call call = {THREAD, &replay->probes[step->subject], step->place,
                                      step->time};
    if (step->roles && !replay->has_ended)
        g_array_append_val(calls, call);
}

static void check_row(void **state)
{
    const struct row *row = *state;
    static char labels[SUBJECT_COUNT][8] = {"a", "b", "c", "loop", "back", "pair"};
    g_autoptr(GString) events = g_string_new(NULL);
    struct replay replay = {row, .events = events};
    for (unsigned i = 0; i < SUBJECT_COUNT; i++)
        replay.probes[i] = (struct probe){
            .type = i == PAIR   ? PROBE_MARKER
                    : i == BACK ? PROBE_RETURN
                                : PROBE_FUNCTION,
            .label = labels[i],
            .address = ADDRESS(i),
            .entry_loops = i == LOOP,
            .pair = i == PAIR,
        };
    const struct pairing_setup setup = {describe, list_sampled_calls,
                                        .trap_costs = {[TRAP_STEPPED] = row->trap_cost}};
    struct pairing *pairing = pairing_create(&setup, &replay);
    struct site sites[MOST_HITS];
    for (uint32_t i = 0; row->steps[i].roles; i++) {
        const struct step *step = &row->steps[i];
        sites[i] = (struct site){.probe = &replay.probes[step->subject],
                                 .roles = step->roles,
                                 .jump_target = step->jump_target};
        const struct hit hit = {.time = step->time ? step->time : i + 1,
                                .stack_pointer = step->place,
                                .return_address = step->return_address,
                                .thread = THREAD + step->thread,
                                .roles = step->roles};
        const bool has_site =
            !(hit.roles & (ROLE_BLOCKED | ROLE_PREEMPTED | ROLE_PAUSED | ROLE_THREAD_END));
        pairing_add(pairing, &hit, has_site ? &sites[i] : NULL, "", 1);
        pairing_expire(pairing, step->expires ? 2 : 1);
    }
    pairing_finish(pairing, END_OF_RUN, true);
    assert_string_equal(events->str, row->events);
}

int main(void)
{
    struct CMUnitTest tests[G_N_ELEMENTS(rows)];
    ADD_ROWS(tests, rows, check_row);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
