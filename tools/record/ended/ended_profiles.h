/* Takes over the profiles of scopes, hooks and probes whose processes have ended, and keeps them
 * within the budget. The newest stay as they are. The older ones of a flight recorder or a period,
 * and those that began past the budget, add up into one profile for each program:
 *
 *     | within the budget, kept | totals by program | older | ... | newest |
 *
 * A thread of its own does the work, in the order of the calls. */
#ifndef TOOLS_RECORD_ENDED_ENDED_PROFILES_H
#define TOOLS_RECORD_ENDED_ENDED_PROFILES_H

#include "tools/record/base/engine.h"

struct ended_profile {
    char *path;
    uint32_t process;
    uint64_t charged; /* what its extents have taken of the budget */
    bool is_late;     /* it began when the budget had no room for events */
};

/* Is called on that thread for each closed profile, before the profile is read. */
typedef void profile_completer(const void *context, const char *path);

struct ended_profiles *ended_profiles_create(const struct session *session,
                                             profile_completer *complete, const void *context,
                                             GError **error);
/* Waits for the work that is left, and ends the thread. */
void ended_profiles_stop(struct ended_profiles *ended);
/* After ended_profiles_stop(). */
void ended_profiles_destroy(struct ended_profiles *ended);

/* Any thread may call these three, until the stop. The first takes over the path. */
void ended_profiles_add(struct ended_profiles *ended, struct ended_profile profile);
/* Waits for up to a second, if processes have been ending faster than they can be added up. */
void ended_profiles_await_room(struct ended_profiles *ended);
/* With --every: moves all that has been added into the folder of a period. */
bool ended_profiles_move(struct ended_profiles *ended, const char *folder, GError **error);

/* After the stop: whether a process of that id had a profile which has been added up or moved. */
bool ended_profiles_have_taken(const struct ended_profiles *ended, uint32_t process);

#endif
