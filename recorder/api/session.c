/* Starts and stops the macros' recording: on request, from the environment, and in forked
 * children. */
#include "recorder/api/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recorder/api/exact_link.h"
#include "recorder/api/hooks_link.h"
#include "recorder/api/service_client.h"
#include "recorder/api/stderr.h"
#include "recorder/format/tags.h"
#include "recorder/handles/file_names.h"
#include "recorder/lanes/event_writer.h"
#include "recorder/lanes/options.h"
#include "recorder/lanes/process_state.h"
#include "recorder/lanes/ring.h"
#include "recorder/os/own_stack.h"

enum {
    MESSAGE_SIZE = 512,
};

int mmrec_active;

/* What a forked child needs in order to go on. Guarded by the session lock. */
static struct {
    char directory[PATH_MAX];
    char counter[sizeof((struct mmrec_counter){0}).name];
    char host[256];
    char tags[MMREC_LONGEST_TAGS + 1];
    char triggers[MMREC_LONGEST_TRIGGERS + 1];
    struct mmrec_options options;
    bool is_from_environment;
    bool waits_for_event;
    uint32_t process; /* that made the request */
    struct stat root; /* of its file system */
} request;

static bool is_active(void)
{
    return mmrec_session_is_active(MMREC_ACTIVE_PROFILE);
}

static void set_activity(enum mmrec_activity activity, bool is_on)
{
    if (is_on)
        __atomic_fetch_or(&mmrec_active, (int)activity, __ATOMIC_SEQ_CST);
    else
        __atomic_fetch_and(&mmrec_active, ~(int)activity, __ATOMIC_SEQ_CST);
}

static void set_active(bool active)
{
    set_activity(MMREC_ACTIVE_PROFILE, active);
}

static int make_directories(char *path)
{
    if (MMREC_MARKED(mkdir, mkdir(path, 0777)) == 0 || errno == EEXIST)
        return 0;
    char *slash = strrchr(path, '/');
    if (errno != ENOENT || slash == path)
        return -errno;
    *slash = '\0';
    int error = make_directories(path);
    *slash = '/';
    if (error)
        return error;
    return MMREC_MARKED(mkdir, mkdir(path, 0777)) == 0 || errno == EEXIST ? 0 : -errno;
}

static struct stat find_root(void)
{
    struct stat root = {0};
    MMREC_MARKED(newfstatat, stat("/", &root));
    return root;
}

/* A folder that a child made inside its chroot would hold a profile that nobody looks for. */
static bool may_make_directory(void)
{
    if (mmrec_service_owns(request.directory))
        return false;
    struct stat root = find_root();
    return root.st_dev == request.root.st_dev && root.st_ino == request.root.st_ino;
}

static int create_files(struct mmrec_profiler **profiler, struct mmrec_options *options)
{
    int error = -ECONNREFUSED;
    if (mmrec_service_owns(request.directory)) {
        error = mmrec_service_open(profiler, request.directory, options,
                                   options->process_id != request.process);
        options->flags |= MMREC_NO_FLUSHER;
        if (error == -ECONNREFUSED && mmrec_service_has_lost(request.directory)) {
            snprintf(options->error, options->error_size,
                     "mmrec has ended, and %s holds another run", request.directory);
            return -ESTALE;
        }
    }
    if (error != -ECONNREFUSED)
        return error;
    error = may_make_directory() ? make_directories(request.directory) : 0;
    return error ? mmrec_options_fail(options, error, "cannot create", request.directory)
                 : mmrec_profiler_open_in(profiler, request.directory, options);
}

static uint64_t find_budget_size(const struct mmrec_options *options,
                                 const struct mmrec_budget *shared)
{
    if (options->max_size)
        return options->max_size;
    if (shared)
        return shared->size;
    int folder = mmrec_system_open(request.directory, O_RDONLY);
    uint64_t size = mmrec_budget_default(folder);
    mmrec_system_close(folder);
    return size;
}

/* Gives a new profiler its budget and its ring, or closes and removes it. */
static int bound(struct mmrec_profiler **opened, struct mmrec_options *options)
{
    struct mmrec_profiler *profiler = *opened;
    struct mmrec_budget *shared =
        mmrec_service_owns(request.directory) ? mmrec_board_budget() : NULL;
    mmrec_profiler_set_budget(profiler, shared, find_budget_size(options, shared));
    profiler->adds_up = true;
    if (!options->keep_last)
        options->keep_last = profiler->period_ring;
    profiler->has_default_budget = !options->max_size && !options->keep_last;
    int error = options->keep_last ? mmrec_ring_init(profiler, options) : 0;
    if (!error)
        return 0;
    mmrec_file_remove(&profiler->store.profile);
    mmrec_profiler_close(profiler);
    *opened = NULL;
    return mmrec_options_fail(options, error, "cannot make room for the flight recorder in",
                              request.directory);
}

static int open_profile(struct mmrec_process *process, struct mmrec_options wanted)
{
    struct mmrec_options options = wanted;
    options.max_size = options.keep_last = 0;
    options.triggers = NULL;
    mmrec_options_complete(&options);
    struct mmrec_profiler *profiler = NULL;
    int error = create_files(&profiler, &options);
    if (profiler)
        error = bound(&profiler, &wanted);
    /* The program that calls mmrec_start hears of a failure itself. */
    if (error && (mmrec_service_owns(request.directory) || options.process_id != request.process))
        mmrec_board_add_failure(&options, options.error_size ? options.error
                                                             : "it could not create its profile");
    if (profiler)
        profiler->is_watched = mmrec_session_is_active(MMREC_ACTIVE_TREES);
    process->session = profiler;
    set_active(profiler);
    return error;
}

static int start(struct mmrec_process *process, const char *directory,
                 const struct mmrec_options *given)
{
    struct mmrec_options options;
    int error = mmrec_options_copy(&options, given);
    if (request.is_from_environment)
        options = (struct mmrec_options){
            .size = sizeof options, .error = options.error, .error_size = options.error_size};
    if (!error)
        error = mmrec_options_read_environment(&options);
    if (error && options.error_size && mmrec_service_owns(mmrec_environment("MMREC_OUTPUT"))) {
        mmrec_options_complete(&options);
        mmrec_board_add_failure(&options, options.error);
    }
    if (error)
        return error;
    options.flags &= ~(uint64_t)(MMREC_REPLACE | MMREC_GIVEN_TIMES);
    directory = directory ? directory : mmrec_environment("MMREC_OUTPUT");
    directory = directory ? directory : MMREC_DEFAULT_DIRECTORY;
    if (!request.is_from_environment)
        error = mmrec_path_absolute(request.directory, directory, "");
    if (error)
        return mmrec_options_fail(&options, error, "cannot create", directory);

    snprintf(request.counter, sizeof request.counter, "%s", options.counter ? options.counter : "");
    snprintf(request.host, sizeof request.host, "%s", options.host ? options.host : "");
    snprintf(request.tags, sizeof request.tags, "%s", options.tags ? options.tags : "");
    snprintf(request.triggers, sizeof request.triggers, "%s",
             options.triggers ? options.triggers : "");
    request.process = mmrec_system_process_id();
    request.root = find_root();
    mmrec_board_prepare();
    /* A profile that is opened at the first event gets no flusher thread: that event may come in a
     * signal handler or an allocator, or just before unshare(). */
    request.options = (struct mmrec_options){
        .size = sizeof request.options,
        .counter = request.counter,
        .flags = options.flags | MMREC_NO_FLUSHER,
        .pool_size = options.pool_size,
        .max_size = options.max_size,
        .host = options.host ? request.host : NULL,
        .tags = request.tags,
        .keep_last = options.keep_last,
        .triggers = request.triggers,
        .max_snapshots = options.max_snapshots,
    };
    if (!request.waits_for_event)
        return open_profile(process, options);
    set_active(true);
    return 0;
}

/* Raises the shield and takes the session lock. NULL means neither. */
static struct mmrec_process *lock_session(struct mmrec_shield *shield)
{
    if (mmrec_thread.is_inside)
        return NULL;
    mmrec_shield_raise(shield);
    struct mmrec_process *process = mmrec_process_get();
    if (process && mmrec_lock_take(&process->session_lock))
        return process;
    mmrec_shield_lower(shield);
    return NULL;
}

static void unlock_session(struct mmrec_process *process, const struct mmrec_shield *shield)
{
    mmrec_lock_release(&process->session_lock);
    mmrec_shield_lower(shield);
}

static void open_at_first_event(void)
{
    struct mmrec_shield shield;
    struct mmrec_process *process = lock_session(&shield);
    if (!process)
        return;
    if (is_active() && !process->session) {
        static char message[MESSAGE_SIZE];
        struct mmrec_options options = request.options;
        options.error = request.is_from_environment ? message : NULL;
        options.error_size = options.error ? sizeof message : 0;
        if (open_profile(process, options)) {
            set_active(false);
            if (request.is_from_environment)
                mmrec_warn("not recording", message);
        }
    }
    unlock_session(process, &shield);
}

int mmrec_start(const char *directory, const struct mmrec_options *options)
{
    if (mmrec_exact_hand_over()) {
        set_active(true);
        return 0;
    }
    struct mmrec_shield shield;
    struct mmrec_process *process = lock_session(&shield);
    if (!process)
        return mmrec_process_get() ? -EBUSY : -ENOMEM;
    /* A child that has recorded nothing yet may choose a place of its own, but not leave mmrec. */
    bool goes_on = process->session || (is_active() && request.is_from_environment);
    int error = goes_on ? 0 : start(process, directory, options);
    if (error)
        set_active(false);
    unlock_session(process, &shield);
    return error;
}

static int stop(struct mmrec_process *process)
{
    set_active(false);
    mmrec_board_pass_on_failures(process->session);
    struct mmrec_profiler *profiler = atomic_exchange(&process->session, NULL);
    struct mmrec_backoff backoff = {0};
    while (profiler && process->session_users && mmrec_backoff_wait(&backoff))
        continue;
    if (profiler && backoff.waited && process->session_users)
        profiler->references++; /* a thread is stuck on its way in, so this is never freed */
    return mmrec_profiler_close(profiler);
}

int mmrec_stop(void)
{
    if (!is_active())
        return 0;
    if (mmrec_exact_hand_over()) {
        set_active(false);
        return 0;
    }
    struct mmrec_shield shield;
    struct mmrec_process *process = lock_session(&shield);
    if (!process)
        return -EBUSY;
    int error = stop(process);
    unlock_session(process, &shield);
    return error;
}

int mmrec_flush(void)
{
    if (!is_active())
        return 0;
    struct mmrec_shield shield;
    struct mmrec_process *process = lock_session(&shield);
    if (!process)
        return -EBUSY;
    int error = process->session ? mmrec_profiler_flush(process->session) : 0;
    unlock_session(process, &shield);
    return !error && mmrec_hooks_link ? mmrec_hooks_link->flush() : error;
}

/* The session lock is not held meanwhile, since a thread's first event may need it. */
static void take_snapshot(void *result)
{
    struct mmrec_process *process = mmrec_process_get();
    if (!process->session)
        open_at_first_event();
    struct mmrec_shield shield;
    if (!lock_session(&shield))
        return;
    struct mmrec_profiler *profiler = process->session;
    if (profiler)
        profiler->references++;
    mmrec_lock_release(&process->session_lock);
    *(int *)result = profiler ? mmrec_ring_snapshot(profiler) : 0;
    if (profiler)
        mmrec_profiler_unreference(profiler);
    mmrec_shield_lower(&shield);
}

int mmrec_snapshot(void)
{
    if (!is_active())
        return 0;
    if (mmrec_hooks_link)
        return mmrec_hooks_snapshot ? mmrec_hooks_snapshot() : -ENOTSUP;
    int result = -EBUSY;
    if (mmrec_exact_hand_over())
        return -ENOTSUP;
    mmrec_own_stack_run(take_snapshot, &result);
    return result;
}

void mmrec_session_watch(bool is_on)
{
    struct mmrec_shield shield;
    struct mmrec_process *process = lock_session(&shield);
    if (!process)
        return;
    set_activity(MMREC_ACTIVE_TREES, is_on);
    struct mmrec_profiler *profiler = process->session;
    if (profiler) {
        profiler->is_watched = is_on;
        mmrec_lanes_trip(profiler);
    }
    unlock_session(process, &shield);
}

struct mmrec_profiler *mmrec_current_profiler(void)
{
    struct mmrec_lane *lane = mmrec_session_open_lane();
    if (lane)
        return lane->profiler;
    if (!is_active() || mmrec_exact_hand_over())
        return NULL;
    if (!mmrec_hooks_link)
        mmrec_session_attach();
    else if (!mmrec_process_get()->session)
        open_at_first_event();
    return mmrec_process_get()->session;
}

/* A thread that was given a name before its first event keeps it in the profile. */
static void record_system_name(struct mmrec_lane *lane)
{
    char name[sizeof lane->profiler->program_thread_name];
    mmrec_system_thread_name(name);
    if (strcmp(name, lane->profiler->program_thread_name) != 0 &&
        mmrec_lane_enter(lane, MMREC_STACK_ADDRESS())) {
        mmrec_event_writer_name_thread(lane, true, MMREC_THIS_THREAD, name);
        mmrec_lane_leave(lane);
    }
}

static void attach(void *result)
{
    struct mmrec_process *process = mmrec_process_get();
    if (!process->session)
        open_at_first_event();

    /* Counted before session is read; stop clears session before it reads the count. A handler
     * that called exit() in between would wait for itself. */
    sigset_t signals;
    mmrec_system_block_signals(&signals);
    process->session_users++;
    struct mmrec_profiler *profiler = process->session;
    struct mmrec_lane *lane = mmrec_thread_lane(profiler);
    if (!lane) {
        mmrec_profiler_add_lost(profiler, 1);
    } else if (lane != mmrec_thread.session_lane) {
        mmrec_thread.session_lane = lane;
        mmrec_thread.quick_lane = mmrec_meter_is_quick(&lane->meter) ? lane : NULL;
        record_system_name(lane);
    }
    process->session_users--;
    mmrec_system_restore_signals(&signals);
    *(struct mmrec_lane **)result = lane;
}

struct mmrec_lane *mmrec_session_attach(void)
{
    struct mmrec_lane *lane = NULL;
    /* What a hook records on the flusher's thread is the recorder's doing, not the program's. */
    if (is_active() && !mmrec_hooks_link && !mmrec_flusher_is_self() && !mmrec_exact_lose())
        mmrec_own_stack_run(attach, &lane);
    return lane;
}

void mmrec_session_start_from_environment(bool waits_for_event)
{
    char message[MESSAGE_SIZE] = "there is no memory";
    mmrec_service_find();
    mmrec_stderr_init();
    request.waits_for_event = waits_for_event;
    if (mmrec_start(NULL, &(struct mmrec_options){.size = sizeof(struct mmrec_options),
                                                  .error = message,
                                                  .error_size = sizeof message}))
        mmrec_warn("not recording", message);
    else
        request.is_from_environment = true;
}

static void stop_at_exit(void *error)
{
    mmrec_system_admit_libc_signals();
    *(int *)error = mmrec_stop();
}

static const char *explain_stop(int error)
{
    return error == -EFBIG && mmrec_system_file_size_limit() == UINT64_MAX
               ? "the recording has reached the size that --max-size or MMREC_MAX_SIZE allows"
               : mmrec_explain(error);
}

void mmrec_session_stop_at_exit(void)
{
    int error = 0;
    if (is_active())
        mmrec_own_stack_run(stop_at_exit, &error);
    mmrec_own_stack_trim();
    /* A close that was too busy has left the side file, and so has lost nothing. */
    if (error && error != -EBUSY && request.is_from_environment)
        mmrec_warn("recording stopped early", explain_stop(error));
}
