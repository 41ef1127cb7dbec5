/* Gets ready to record, follows dlclose, and completes the profile after every destructor. */
#include "recorder/hooks/lifetime.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "recorder/api/session.h"
#include "recorder/hooks/bypass.h"
#include "recorder/hooks/function_filter.h"
#include "recorder/hooks/protocol.h"
#include "recorder/hooks/signal_calls.h"
#include "recorder/lanes/options.h"

mmrec_hook_function *mmrec_own_enter, *mmrec_own_exit;

static pid_t (*_Atomic next_fork)(void);
static uint32_t loaded_process; /* the one that loaded this object, and not a child of it */

/* The loaded file that holds an address, or NULL. */
static const struct link_map *find_file(uintptr_t address)
{
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

/* libc has hooks too, which do nothing. */
static mmrec_hook_function *find_own_hook(const char *name)
{
    void *next = dlsym(RTLD_NEXT, name);
    bool is_libcs = find_file((uintptr_t)next) == find_file((uintptr_t)gnu_get_libc_version());
    return is_libcs ? NULL : (mmrec_hook_function *)next;
}

static void mark_as_ready(void)
{
    void *mark = mmap(NULL, MMREC_READY_MARK_SIZE, PROT_NONE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mark != MAP_FAILED)
        munmap(mark, MMREC_READY_MARK_SIZE);
}

static void get_ready(void)
{
    mmrec_own_enter = find_own_hook("__cyg_profile_func_enter");
    mmrec_own_exit = find_own_hook("__cyg_profile_func_exit");
    const char *setting = mmrec_environment(MMREC_HOOKS_VARIABLE);
    if (!setting || !mmrec_environment("MMREC_OUTPUT"))
        return;
    mark_as_ready();
    loaded_process = mmrec_system_process_id();
    mmrec_choice_set_up(setting);
    mmrec_session_start_from_environment(true);
    mmrec_era += MMREC_ERA_STEP;
}

bool mmrec_hooks_are_ready(void)
{
    static void *volatile relocated = &mmrec_own_enter;
    static _Atomic bool has_tried;
    static MMREC_THREAD_LOCAL volatile bool is_trying;
    if (MMREC_UNLIKELY(!has_tried)) {
        /* An ifunc's resolver runs before libc is set up, and perhaps before this object is. */
        if (relocated != &mmrec_own_enter || !environ || is_trying)
            return false;
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        int saved_errno = errno;
        is_trying = true;
        pthread_once(&once, get_ready);
        has_tried = true;
        errno = saved_errno;
    }
    return mmrec_session_is_active(MMREC_ACTIVE_PROFILE);
}

__attribute__((constructor)) static void start(void)
{
    next_fork = (pid_t(*)(void))dlsym(RTLD_NEXT, "_Fork");
    mmrec_hooks_are_ready();
}

/* In a forked child, the loader's lock may belong to a thread that the child does not have. */
static void check_for_bypass(struct link_map *first)
{
    if (mmrec_system_process_id() == loaded_process)
        mmrec_bypass_check(first);
}

static void stop(int status, void *unused)
{
    (void)status;
    (void)unused;
    check_for_bypass(NULL);
    /* The lane's own stack holds only the outermost. */
    struct mmrec_lane *lane = mmrec_session_open_lane();
    if (lane && lane->calls) {
        mmrec_interrupting_abandon(lane, 0);
        if (mmrec_lane_enter(lane, MMREC_STACK_ADDRESS())) {
            lane->end_calls(lane, MMREC_NOW);
            mmrec_lane_leave(lane);
        }
    }
    mmrec_session_stop_at_exit();
}

/* The destructors of the program's libraries are still to come, and a handler that is added now
 * runs after them. */
__attribute__((destructor)) static void stop_last(void)
{
    if (mmrec_session_is_active(MMREC_ACTIVE_PROFILE) && on_exit(stop, NULL) != 0)
        stop(0, NULL);
}

MMREC_API int dlclose(void *handle)
{
    int (*next)(void *) = (int (*)(void *))dlsym(RTLD_NEXT, "dlclose");
    if (!mmrec_era)
        return next(handle);
    check_for_bypass(handle);
    mmrec_era++;
    int result = next(handle);
    mmrec_era += MMREC_ERA_STEP - 1;
    return result;
}

/* A signal handler may call it while a hook is running, and it runs no atfork handlers. */
MMREC_API pid_t _Fork(void)
{
    pid_t (*next)(void) = next_fork;
    return mmrec_thread_fork(next ? next : (pid_t(*)(void))dlsym(RTLD_NEXT, "_Fork"));
}

/* gcc's AddressSanitizer ends a program in which it is not the first library, lest another hide
 * its malloc. This one does not. */
MMREC_API const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return MMREC_ASAN_OPTION;
}
