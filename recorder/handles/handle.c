/* Opens, flushes and closes profilers. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "recorder/lanes/options.h"
#include "recorder/lanes/process_state.h"
#include "recorder/lanes/thread.h"

/* Sites keep 24 bits of it, and 0 marks a closed lane. */
static uint32_t next_serial(void)
{
    static _Atomic uint32_t count;
    return count++ % MMREC_LAST_SERIAL + 1;
}

static int set_up(struct mmrec_profiler *profiler, const char *path,
                  const struct mmrec_grant *grant, const struct mmrec_options *options)
{
    int error = 0;
    if (options->flags & MMREC_GIVEN_TIMES)
        mmrec_counter_init_given(&profiler->counter, options->counter, options->monotonic_start);
    else
        error = mmrec_counter_init(&profiler->counter, options->counter, options->monotonic_start,
                                   options->error, options->error_size);
    if (error)
        return error;
    error = mmrec_store_init(&profiler->store, path, grant, options, &profiler->counter);
    if (error)
        return mmrec_options_fail(options, error, "cannot create", path);

    profiler->process = mmrec_process_identity();
    profiler->serial = next_serial();
    profiler->drops_when_full = options->flags & MMREC_DROP_WHEN_FULL;
    profiler->words = profiler->store.header->words;
    mmrec_system_thread_name(profiler->program_thread_name);
    mmrec_pool_init(&profiler->pool, &profiler->store, options->pool_size);
    mmrec_thread_follow();
    mmrec_flusher_init(&profiler->flusher, &profiler->pool,
                       options->flags | (mmrec_thread.is_followed ? 0 : MMREC_NO_FLUSHER));
    mmrec_process_add(profiler);
    return 0;
}

static int create(struct mmrec_profiler **handle, const char *path, const struct mmrec_grant *grant,
                  const struct mmrec_options *given)
{
    struct mmrec_options options;
    int error = mmrec_options_copy(&options, given);
    if (error)
        return error;
    if (!handle || !path)
        return mmrec_options_fail(&options, -EINVAL, "cannot create", "a profile with no path");
    mmrec_options_complete(&options);

    struct mmrec_profiler *profiler =
        mmrec_process_get() ? mmrec_system_map(sizeof *profiler) : NULL;
    if (!profiler)
        return mmrec_options_fail(&options, -ENOMEM, "cannot create", path);
    profiler->references = 1;
    error = set_up(profiler, path, grant, &options);
    if (error)
        mmrec_profiler_unreference(profiler);
    else
        *handle = profiler;
    return error;
}

int mmrec_profiler_open_granted(struct mmrec_profiler **profiler, const char *path,
                                const struct mmrec_grant *grant,
                                const struct mmrec_options *options)
{
    if (profiler)
        *profiler = NULL;
    struct mmrec_shield shield;
    mmrec_shield_raise(&shield);
    int error = create(profiler, path, grant, options);
    mmrec_shield_lower(&shield);
    return error;
}

int mmrec_profiler_open(struct mmrec_profiler **profiler, const char *path,
                        const struct mmrec_options *options)
{
    return mmrec_profiler_open_granted(profiler, path, NULL, options);
}

int mmrec_profiler_flush(struct mmrec_profiler *profiler)
{
    if (!mmrec_process_owns(profiler))
        return -EBADF;
    struct mmrec_shield shield;
    mmrec_shield_raise(&shield);
    int error = -EBUSY;
    if (mmrec_lock_take(&profiler->control_lock)) {
        if (mmrec_flush_lock_shut(&profiler->flush_lock, false))
            error = mmrec_flusher_order(&profiler->flusher, MMREC_ORDER_FLUSH, 0);
        /* A flush that is still under way must not meet new writes. */
        if (error == -ETIMEDOUT)
            mmrec_flush_lock_shut(&profiler->flush_lock, true);
        else
            mmrec_flush_lock_reopen(&profiler->flush_lock);
        mmrec_lock_release(&profiler->control_lock);
    }
    mmrec_shield_lower(&shield);
    return error;
}

/* Returns -EBUSY or -ETIMEDOUT if some thread may still be using the profiler. */
static int complete(struct mmrec_profiler *profiler)
{
    /* Only this thread can read its own events, for the ends of its open scopes. */
    struct mmrec_lane *own = mmrec_thread_find_lane(profiler);
    if (own && !mmrec_lane_is_busy(own))
        mmrec_lane_now(own, true);
    mmrec_lanes_close(profiler);
    if (!mmrec_process_remove(profiler) || !mmrec_lock_take(&profiler->control_lock))
        return -EBUSY;
    bool alone = mmrec_flush_lock_shut(&profiler->flush_lock, true);
    mmrec_lanes_close(profiler); /* those that were being created */
    mmrec_lanes_reclaim(profiler);
    if (!alone) {
        mmrec_flusher_order(&profiler->flusher, MMREC_ORDER_RETIRE, 0);
        return -EBUSY;
    }
    return mmrec_flusher_order(&profiler->flusher, MMREC_ORDER_CLOSE,
                               mmrec_counter_shared_time(&profiler->counter));
}

int mmrec_profiler_close(struct mmrec_profiler *profiler)
{
    if (!mmrec_process_owns(profiler))
        return profiler ? -EBADF : 0;
    struct mmrec_shield shield;
    mmrec_shield_raise(&shield);
    int error = complete(profiler);
    int first_error = profiler->store.control->error;
    if (error != -EBUSY && error != -ETIMEDOUT) {
        mmrec_file_put_away(&profiler->store.profile);
        mmrec_file_put_away(&profiler->store.side);
        mmrec_thread_sweep();
        mmrec_profiler_unreference(profiler);
    }
    mmrec_shield_lower(&shield);
    return first_error ? first_error : error;
}

const char *mmrec_profiler_path(const struct mmrec_profiler *profiler)
{
    return profiler ? profiler->store.profile.path : NULL;
}

uint64_t mmrec_profiler_lost(const struct mmrec_profiler *profiler)
{
    return mmrec_process_owns(profiler) ? profiler->store.header->lost : 0;
}

void mmrec_profiler_add_lost(struct mmrec_profiler *profiler, uint64_t count)
{
    if (mmrec_process_owns(profiler))
        mmrec_store_add_lost(&profiler->store, count);
}
