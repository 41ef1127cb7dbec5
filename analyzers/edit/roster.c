/* Gives the threads of several profiles their ids and names in the one that merges them. */
#include "analyzers/edit/roster.h"

#include <inttypes.h>

/* Above any thread id of Linux. */
enum {
    FIRST_SPARE_ID = 1 << 22
};

struct member {
    bool is_enrolled;
    uint32_t id;
    uint64_t last_time;
};

void roster_init(struct roster *roster, bool hides_titles)
{
    *roster = (struct roster){g_hash_table_new(NULL, NULL), FIRST_SPARE_ID, hides_titles,
                              g_array_new(false, true, sizeof(struct member))};
    g_hash_table_add(roster->used_ids, GUINT_TO_POINTER(MMREC_THIS_THREAD));
}

void roster_finish(struct roster *roster)
{
    g_hash_table_destroy(roster->used_ids);
    g_array_unref(roster->members);
}

uint32_t roster_enrol(struct roster *roster, const struct profile *profile,
                      const struct event *event)
{
    if (event->thread >= roster->members->len)
        g_array_set_size(roster->members, event->thread + 1);
    struct member *member = &g_array_index(roster->members, struct member, event->thread);
    if (!member->is_enrolled) {
        member->is_enrolled = true;
        member->id = profile_thread(profile, event->thread)->id;
        while (!g_hash_table_add(roster->used_ids, GUINT_TO_POINTER(member->id)))
            member->id = roster->next_spare_id++;
    }
    member->last_time = MAX(member->last_time, event_last_time(event));
    return member->id;
}

void roster_end_profile(struct roster *roster, const struct profile *profile, bool is_merging,
                        struct draft *draft)
{
    const struct process *process = &profile->process;
    g_autoptr(GString) name = g_string_new(NULL);
    for (uint32_t number = 0; number < roster->members->len; number++) {
        const struct member *member = &g_array_index(roster->members, struct member, number);
        const struct thread *thread = profile_thread(profile, number);
        g_string_truncate(name, 0);
        if (is_merging)
            g_string_printf(name, "%s (%" PRIu32 "): ",
                            roster->hides_titles ? process->program : process->title, process->id);
        if (thread->name)
            g_string_append(name, thread->name);
        else if (is_merging)
            g_string_append_printf(name, "thread %" PRIu32, thread->id);
        if (member->is_enrolled && name->len)
            draft_name_thread(draft, member->id, member->last_time, name->str);
    }
    g_array_set_size(roster->members, 0);
}
