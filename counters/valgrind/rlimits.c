/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The core puts its own descriptors just above the soft limit on open files that it starts with,
 * calls that the hard limit, and refuses to change it. So the core is started with a high limit,
 * and the program's calls are answered from a copy of the true one. Likewise the core reserves as
 * much stack as the program may come to allow itself, and growth stops at the current limit. */
#include "counters/valgrind/rlimits.h"

#include <errno.h>
#include <linux/capability.h>

#include "counters/valgrind/options.h"

enum {
    /* Each fork copies a table of this many descriptors. */
    ROOM_FOR_FILES = 1 << 16,
    SMALLEST_STACK = 1 << 20,
    LARGEST_STACK = 1 << 30,
    STACK_PADDING = 512 << 10, /* for the steps by which startup.c moves the stack down */
};

static struct vki_rlimit files;

/* The tool's answer to the current system call, if that is about the limit on open files. Such a
 * call never blocks. */
static bool is_answered;
static Word answer;
static Addr old_place;
static struct vki_rlimit old_files;

const NSegment *__real_vgPlain_am_extend_into_adjacent_reservation_client(Addr address,
                                                                          SSizeT growth,
                                                                          Bool *overflows);
const NSegment *__wrap_vgPlain_am_extend_into_adjacent_reservation_client(Addr address,
                                                                          SSizeT growth,
                                                                          Bool *overflows);

static UWord stack_size_for(UWord limit)
{
    return VG_MAX(VG_MIN(limit, (UWord)LARGEST_STACK) + STACK_PADDING, (UWord)SMALLEST_STACK);
}

/* The core grows the stack downwards through this function, and the heap upwards. */
const NSegment *__wrap_vgPlain_am_extend_into_adjacent_reservation_client(Addr address,
                                                                          SSizeT growth,
                                                                          Bool *overflows)
{
    *overflows = growth < 0 && VG_(thread_get_stack_max)(1) - address - (SizeT)growth >=
                                   stack_size_for(VG_(client_rlimit_stack).rlim_cur);
    return *overflows ? NULL
                      : __real_vgPlain_am_extend_into_adjacent_reservation_client(address, growth,
                                                                                  overflows);
}

void rlimits_reserve(void)
{
    char size[24];
    VG_(sprintf)(size, "%lu", stack_size_for(VG_(client_rlimit_stack).rlim_max));
    options_hand_on(OPTION_STACK_SIZE, size);

    VG_(getrlimit)(VKI_RLIMIT_NOFILE, &files);
    struct vki_rlimit real = files;
    const char *inherited = options_get(OPTION_OPEN_FILES);
    if (inherited) {
        char *comma;
        files.rlim_cur = VG_(strtoull10)(inherited, &comma);
        files.rlim_max = VG_(strtoull10)(comma + 1, NULL);
    }
    real.rlim_cur = VG_MIN(real.rlim_max, VG_MAX(files.rlim_cur, (UWord)ROOM_FOR_FILES));
    VG_(setrlimit)(VKI_RLIMIT_NOFILE, &real);
}

void rlimits_enforce(void)
{
    VG_(fd_soft_limit) = (Int)VG_MIN(files.rlim_cur, (UWord)VG_(fd_hard_limit));
}

static bool may_raise_hard_limit(UWord wanted)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    KERNEL(capget, (UWord)&header, (UWord)sets);
    struct vki_rlimit real;
    VG_(getrlimit)(VKI_RLIMIT_NOFILE, &real);
    real.rlim_max = VG_MAX(real.rlim_max, wanted);
    return (sets[0].effective & 1U << CAP_SYS_RESOURCE) &&
           VG_(setrlimit)(VKI_RLIMIT_NOFILE, &real) == 0;
}

/* Returns 0 or a negative errno. */
static Word change_files(Addr place)
{
    const struct vki_rlimit *wanted = (const struct vki_rlimit *)place;
    if (!guest_can_read(place, sizeof *wanted))
        return -EFAULT;
    if (wanted->rlim_cur > wanted->rlim_max)
        return -EINVAL;
    if (wanted->rlim_max > files.rlim_max && !may_raise_hard_limit(wanted->rlim_max))
        return -EPERM;
    files = *wanted;
    return 0;
}

void rlimits_before_call(UInt number, const UWord *arguments)
{
    bool is_own_prlimit =
        number == SYS_prlimit64 && (!(Int)arguments[0] || (Int)arguments[0] == VG_(getpid)());
    is_answered = (is_own_prlimit || number == SYS_getrlimit || number == SYS_setrlimit) &&
                  (UInt)arguments[is_own_prlimit] == VKI_RLIMIT_NOFILE;
    if (!is_answered)
        return;
    Addr new_place = is_own_prlimit ? arguments[2] : number == SYS_setrlimit ? arguments[1] : 0;
    old_place = is_own_prlimit ? arguments[3] : number == SYS_getrlimit ? arguments[1] : 0;
    old_files = files;
    answer = new_place ? change_files(new_place) : 0;
    if (!answer && old_place && !guest_can_write(old_place, sizeof files))
        answer = -EFAULT;
}

void rlimits_after_call(ThreadId thread)
{
    if (!is_answered)
        return;
    is_answered = false;
    if (!answer && old_place)
        *(struct vki_rlimit *)old_place = old_files;
    guest_set_register(thread, REGISTER(RAX), (ULong)answer);
    rlimits_enforce();
}

void rlimits_hand_on(bool is_followed)
{
    VG_(setrlimit)(VKI_RLIMIT_STACK, &VG_(client_rlimit_stack));
    if (is_followed) {
        char text[48];
        VG_(sprintf)(text, "%lu,%lu", files.rlim_cur, files.rlim_max);
        options_hand_on(OPTION_OPEN_FILES, text);
    } else {
        VG_(setrlimit)(VKI_RLIMIT_NOFILE, &files);
        VG_(setrlimit)(VKI_RLIMIT_DATA, &VG_(client_rlimit_data));
    }
}
