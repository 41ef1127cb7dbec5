/* pairing_replay(), on lists of hits that stand in for the spool. */
#include "bpf/pairing.h"
#include "tests/unit/unit.h"

/* Three functions, one that loops to its entry, one that was dropped, and a pair of markers. */
enum subject {
    A,
    B,
    C,
    LOOP,
    HOT,
    PAIR,
    SUBJECT_COUNT
};

enum {
    UNPROBED = 0x9000,
    END_OF_RUN = 99,
    MOST_HITS = 8,
};

#define ADDRESS(subject) (UINT64_C(0x1000) * ((subject) + 1))

/* A row's hits come at the times 1, 2, 3 and so on. Each has a site of its own. */
struct step {
    uint16_t roles;
    enum subject subject;
    uint64_t place; /* the stack pointer, or the start of a wait */
    uint64_t jump_target;
    uint32_t thread;
};

/* An event is "TEXT START-END". "?" follows an inferred end, and ">" one at a jump. */
struct row {
    const char *name;
    struct step steps[MOST_HITS + 1];
    const char *events;
};

#define HIT(what, whose, where) .roles = (what), .subject = (whose), .place = (where)
#define ENTER(subject, place) HIT(ROLE_ENTRY, subject, place)
#define LEAVE(subject, place) HIT(ROLE_EXIT, subject, place)
#define JUMP(subject, place, target) LEAVE(subject, place), .jump_target = (target)

static const struct row rows[] = {
    {"calls nest",
     {{ENTER(A, 90)}, {ENTER(B, 80)}, {LEAVE(B, 80)}, {LEAVE(A, 90)}},
     "b 2-3, a 1-4"},
    {"recursion is told apart by the stack pointer",
     {{ENTER(A, 90)}, {ENTER(A, 80)}, {LEAVE(A, 80)}, {LEAVE(A, 90)}},
     "a 2-3, a 1-4"},
    {"one instruction is both entry and exit", {{HIT(ROLE_ENTRY | ROLE_EXIT, A, 90)}}, "a 1-1"},
    {"an exit without an entry is ignored",
     {{LEAVE(A, 90)}, {ENTER(B, 90)}, {LEAVE(B, 90)}},
     "b 2-3"},
    {"open calls end with the run", {{ENTER(A, 90)}, {ENTER(B, 80)}}, "b 2-99?, a 1-99?"},
    {"open calls end with their thread",
     {{ENTER(A, 90)}, {.roles = ROLE_THREAD_END}, {LEAVE(A, 90)}},
     "a 1-2?"},
    {"threads have stacks of their own",
     {{ENTER(A, 90)}, {ENTER(A, 90), .thread = 1}, {LEAVE(A, 90)}, {LEAVE(A, 90), .thread = 1}},
     "a 1-3, a 2-4"},
    {"a second entry in one place ends the first",
     {{ENTER(A, 90)}, {ENTER(A, 90)}, {LEAVE(A, 90)}},
     "a 1-2?, a 2-3"},
    {"longjmp ends the calls below its target",
     {{ENTER(A, 90)}, {ENTER(B, 80)}, {ENTER(C, 70)}, {HIT(ROLE_LONGJMP, A, 88)}, {LEAVE(A, 90)}},
     "c 3-4?, b 2-4?, a 1-5"},
    {"a catch ends the call in whose place it is",
     {{ENTER(A, 90)}, {ENTER(B, 80)}, {HIT(ROLE_CATCH, A, 80)}, {LEAVE(A, 90)}},
     "b 2-3?, a 1-4"},
    {"a handler on a higher stack nests in a call that returns",
     {{ENTER(A, 90)}, {ENTER(B, 500)}, {LEAVE(B, 500)}, {LEAVE(A, 90)}},
     "b 2-3, a 1-4"},
    {"a suspended coroutine is cut off",
     {{ENTER(A, 90)}, {ENTER(B, 500)}, {LEAVE(A, 90)}, {LEAVE(B, 500)}},
     "b 2-3?, a 1-3"},
    {"a tail call ends with its probed callee",
     {{ENTER(A, 90)}, {JUMP(A, 90, ADDRESS(B))}, {ENTER(B, 90)}, {LEAVE(B, 90)}},
     "b 3-4, a 1-4"},
    {"a tail call of other code ends at the jump",
     {{ENTER(A, 90)}, {JUMP(A, 90, UNPROBED)}, {ENTER(B, 90)}, {LEAVE(B, 90)}},
     "a 1-2?>, b 3-4"},
    {"a jump back to the entry is no call",
     {{ENTER(LOOP, 90)}, {ENTER(LOOP, 90)}, {LEAVE(LOOP, 90)}},
     "loop 1-3"},
    {"a loop that was unwound is called anew",
     {{ENTER(LOOP, 80)}, {HIT(ROLE_CATCH, A, 80)}, {ENTER(LOOP, 80)}, {LEAVE(LOOP, 80)}},
     "loop 1-2?, loop 3-4"},
    {"an exit after a loss may be another call's",
     {{ENTER(A, 90)}, {HIT(ROLE_EXIT | ROLE_AFTER_LOSS, A, 90)}, {ENTER(A, 90)}, {LEAVE(A, 90)}},
     "a 1-2?, a 3-4"},
    {"a dropped function leaves no event",
     {{ENTER(A, 90)}, {ENTER(HOT, 80)}, {LEAVE(HOT, 80)}, {LEAVE(A, 90)}},
     "a 1-4"},
    {"markers pair by depth, wherever the stack is",
     {{ENTER(PAIR, 10)}, {ENTER(PAIR, 90)}, {LEAVE(PAIR, 50)}, {LEAVE(PAIR, 70)}},
     "pair 2-3, pair 1-4"},
    {"an instant opens no call",
     {{ENTER(A, 90)}, {HIT(ROLE_INSTANT, B, 80)}, {LEAVE(A, 90)}},
     "b 2, a 1-3"},
    {"a wait starts no earlier than the hit before it",
     {{ENTER(A, 90)}, {.roles = ROLE_BLOCKED, .place = 0}, {LEAVE(A, 90)}},
     "[blocked] 1-2, a 1-3"},
    {"a wait after a tail call follows the call's end",
     {{ENTER(A, 90)}, {JUMP(A, 90, UNPROBED)}, {.roles = ROLE_PREEMPTED, .place = 2}},
     "a 1-2?>, [preempted] 2-3"},
};

static const struct step *spooled;

bool __wrap_hit_spool_visit(const struct hit_spool *spool, uint32_t image, hit_visitor *visitor,
                            void *context)
{
    (void)spool;
    for (uint32_t i = 0; spooled && spooled[i].roles; i++) {
        const struct hit hit = {
            .time = i + 1,
            .stack_pointer = spooled[i].place,
            .image = image,
            .thread = 100 + spooled[i].thread,
            .site = i,
            .roles = spooled[i].roles,
        };
        visitor(context, &hit, "");
    }
    return spooled;
}

static void describe(void *context, const struct paired_event *event)
{
    GString *text = context;
    g_string_append_printf(text, "%s%s %d", text->len ? ", " : "", event->text, (int)event->start);
    if (event->type == PAIRED_INTERVAL)
        g_string_append_printf(text, "-%d%s%s", (int)event->end, event->is_unfinished ? "?" : "",
                               event->ends_at_jump ? ">" : "");
}

static void check_row(void **state)
{
    const struct row *row = *state;
    static char labels[SUBJECT_COUNT][8] = {"a", "b", "c", "loop", "hot", "pair"};
    struct probe *probes = g_new(struct probe, SUBJECT_COUNT);
    for (unsigned i = 0; i < SUBJECT_COUNT; i++)
        probes[i] = (struct probe){
            .type = i == PAIR ? PROBE_MARKER : PROBE_FUNCTION,
            .label = labels[i],
            .address = ADDRESS(i),
            .entry_loops = i == LOOP,
            .pair = i == PAIR,
            .tally = i,
        };

    struct site *sites = g_new(struct site, MOST_HITS);
    g_autoptr(GPtrArray) by_number = g_ptr_array_new();
    for (size_t i = 0; row->steps[i].roles; i++) {
        const struct step *step = &row->steps[i];
        sites[i] = (struct site){
            .probe = &probes[step->subject],
            .roles = step->roles,
            .jump_target = step->jump_target,
        };
        g_ptr_array_add(by_number, &sites[i]);
    }

    struct tally tallies[SUBJECT_COUNT] = {[HOT] = {.is_hot = true}};
    struct kernel_side kernel = {.tallies = tallies};
    const struct planner planner = {.kernel = &kernel, .sites = by_number};
    g_autoptr(GString) events = g_string_new(NULL);
    spooled = row->steps;
    assert_true(
        pairing_replay(NULL, &planner, &(struct process_image){0}, END_OF_RUN, describe, events));
    assert_string_equal(events->str, row->events);
    g_free(sites);
    g_free(probes);
}

static void a_spool_that_cannot_be_read_is_a_failure(void **state)
{
    (void)state;
    spooled = NULL;
    assert_false(
        pairing_replay(NULL, NULL, &(struct process_image){0}, END_OF_RUN, describe, NULL));
}

int main(void)
{
    struct CMUnitTest tests[G_N_ELEMENTS(rows) + 1] = {
        cmocka_unit_test(a_spool_that_cannot_be_read_is_a_failure),
    };
    ADD_ROWS(tests + 1, rows, check_row);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
