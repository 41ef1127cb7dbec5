/* SPDX-License-Identifier: GPL-2.0-or-later */
/* glibc's posix_spawn clones a child that shares its memory, and waits. A child that fails stores
 * the errno in the parent's stack frame, and exits. Valgrind keeps the wait but gives the child a
 * copy of the memory, so the child's changes to that frame go back through a shared page. */
#include "counters/valgrind/spawn.h"

enum {
    SPAWN_FLAGS = VKI_CLONE_VM | VKI_CLONE_VFORK,
    FRAME_SIZE = VKI_PAGE_SIZE / 2,
};

static struct copies {
    UChar before[FRAME_SIZE];
    UChar after[FRAME_SIZE];
} * copies;

/* Its size is 0 except in a parent during the clone, and in the child. */
static UChar *frame;
static SizeT frame_size;

static void share_frame(Addr stack)
{
    if (!copies)
        copies = core_reserve(sizeof *copies);
    /* Every child gets a new page, since earlier ones may be spawning children of their own. */
    if (!core_map(copies, sizeof *copies, VKI_MAP_SHARED | VKI_MAP_ANONYMOUS, -1))
        return;
    frame = (UChar *)stack;
    frame_size = guest_can_write(stack, FRAME_SIZE) ? FRAME_SIZE : VG_PGROUNDUP(stack) - stack;
    if (!guest_can_write(stack, frame_size))
        frame_size = 0;
    VG_(memcpy)(copies->before, frame, frame_size);
    VG_(memcpy)(copies->after, frame, frame_size);
}

static bool is_fork(UInt number)
{
    return number == SYS_clone || number == SYS_fork || number == SYS_vfork;
}

void spawn_before_call(ThreadId thread, UInt number, const UWord *arguments)
{
    if (is_fork(number))
        frame_size = 0;
    if (number == SYS_clone && (arguments[0] & SPAWN_FLAGS) == SPAWN_FLAGS && arguments[1])
        share_frame(VG_(get_SP)(thread));
    if ((number == SYS_exit || number == SYS_exit_group) && frame_size &&
        guest_can_read((Addr)frame, frame_size))
        VG_(memcpy)(copies->after, frame, frame_size);
}

void spawn_after_call(UInt number, SysRes result)
{
    if (!is_fork(number) || (!sr_isError(result) && sr_Res(result) == 0))
        return;
    for (SizeT i = 0; i < frame_size; i++)
        if (copies->after[i] != copies->before[i])
            frame[i] = copies->after[i];
    frame_size = 0;
}
