#include "recorder/hooks/lifetime.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "recorder/api/session.h"
#include "recorder/hooks/call_stack.h"
#include "recorder/hooks/function_ids.h"
#include "recorder/hooks/protocol.h"
#include "recorder/lanes/options.h"
#include "recorder/os/own_stack.h"

/* Libraries whose calls of the hooks bypass this object, and reach libc's empty hooks. The
 * loader binds them so after dlopen with RTLD_DEEPBIND, and after dlmopen. */

/* The value of an entry in a library's dynamic section, or 0. */
static uintptr_t find_value(const struct link_map *library, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader adds the bias in place, unless the section is read-only. */
static const void *find_table(const struct link_map *library, ElfW(Sxword) tag)
{
    uintptr_t address = find_value(library, tag);
    return (const void *)(address && address < library->l_addr ? address + library->l_addr
                                                               : address);
}

static bool is_in_libc(void *address)
{
    struct dl_find_object found;
    return _dl_find_object(address, &found) == 0 &&
           strcmp(basename(found.dlfo_link_map->l_name), LIBC_SO) == 0;
}

static bool binds_hook_to_libc(const struct link_map *library, ElfW(Sxword) table_tag,
                               ElfW(Sxword) size_tag, size_t skipped)
{
    const ElfW(Rela) *relocations = find_table(library, table_tag);
    const ElfW(Sym) *symbols = find_table(library, DT_SYMTAB);
    const char *names = find_table(library, DT_STRTAB);
    for (size_t i = skipped, count = find_value(library, size_tag) / sizeof *relocations; i < count;
         i++) {
        const ElfW(Sym) *symbol =
            &symbols[_ElfW(ELF, __ELF_NATIVE_CLASS, R_SYM)(relocations[i].r_info)];
        if (symbol->st_shndx == SHN_UNDEF &&
            strcmp(names + symbol->st_name, "__cyg_profile_func_enter") == 0)
            return is_in_libc(*(void **)(library->l_addr + relocations[i].r_offset));
    }
    return false;
}

static bool bypasses(const struct link_map *library)
{
    struct dl_find_object found; /* there is none while another thread is loading it */
    return _dl_find_object(library->l_ld, &found) == 0 &&
           ((find_value(library, DT_PLTREL) == DT_RELA &&
             binds_hook_to_libc(library, DT_JMPREL, DT_PLTRELSZ, 0)) ||
            binds_hook_to_libc(library, DT_RELA, DT_RELASZ, find_value(library, DT_RELACOUNT)));
}

static void mark_profile(void *library)
{
    char sentence[512];
    snprintf(sentence, sizeof sentence,
             "the functions of %.300s are missing, because it was opened with RTLD_DEEPBIND or "
             "dlmopen",
             ((const struct link_map *)library)->l_name);
    mmrec_profiler_describe(mmrec_current_profiler(), "incomplete", sentence);
}

static void check_list(struct link_map *library)
{
    static _Atomic uint32_t marked_process;
    while (library && !bypasses(library))
        library = library->l_next;
    if (!library)
        return;
    uint32_t process = mmrec_system_process_id();
    if (atomic_exchange(&marked_process, process) != process)
        mmrec_own_stack_run(mark_profile, library);
}

/* dl_iterate_phdr shows one namespace only, but locks the lists of all. */
static int check_while_locked(struct dl_phdr_info *unused, size_t unused_size, void *first)
{
    (void)unused;
    (void)unused_size;
    check_list(first);
    const struct r_debug_extended *space = first ? NULL : (const void *)&_r_debug;
    for (; space; space = space->base.r_version >= 2 ? space->r_next : NULL)
        check_list(space->base.r_map);
    return 1;
}

/* Marks the profile as incomplete if a library bypasses the hooks. Only the libraries from
 * `first` on are looked at, which include those that `first` brought in; NULL means all. Takes
 * the loader's lock. */
static void check_libraries(struct link_map *first)
{
    int saved_errno = errno;
    dl_iterate_phdr(check_while_locked, first);
    errno = saved_errno;
}

/* Start-up, dlclose and exit */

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
    mmrec_function_ids_set_filter(setting);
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
        check_libraries(first);
}

static void stop(int status, void *unused)
{
    (void)status;
    (void)unused;
    check_for_bypass(NULL);
    /* The lane's frames hold only the outermost calls, so all calls are ended here. */
    struct mmrec_lane *lane = mmrec_session_open_lane();
    if (lane && lane->calls) {
        mmrec_call_stack_abandon_in_handler(lane, 0);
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

/* A signal handler may call _Fork() while a hook is running, and _Fork() runs no atfork
 * handlers. */
MMREC_API pid_t _Fork(void)
{
    pid_t (*next)(void) = next_fork;
    return mmrec_thread_fork(next ? next : (pid_t(*)(void))dlsym(RTLD_NEXT, "_Fork"));
}

/* gcc's AddressSanitizer ends a program in which it is not the first library, since an earlier
 * one could hide its malloc. This object hides no malloc. */
MMREC_API const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return MMREC_ASAN_OPTION;
}
