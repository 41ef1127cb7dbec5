/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adds to the core's table of system calls. The core refuses a call whose use of memory it cannot
 * describe to a tool. This tool needs no description, so the kernel gets the calls that leave
 * mappings, threads and signal masks alone. */
#include "counters/valgrind/core.h"

/* The core's SyscallTableEntry and SfMayBlock, which its installed headers leave out. */
struct handlers {
    void (*before)(ThreadId thread, void *layout, void *arguments, void *status, UInt *flags);
    void (*after)(ThreadId thread, void *arguments, void *status);
};
enum {
    MAY_BLOCK = 1 << 1
};

const struct handlers *__real_vgModuleLocal_get_linux_syscall_entry(UInt number);
const struct handlers *__wrap_vgModuleLocal_get_linux_syscall_entry(UInt number);

/* By number, since libc's headers may be older than the kernel. */
static const struct {
    UInt first, last;
} harmless_calls[] = {
    {136, 136}, /* ustat */
    {139, 139}, /* sysfs */
    {167, 168}, /* swapon, swapoff */
    {171, 171}, /* setdomainname */
    {256, 256}, /* migrate_pages */
    {325, 325}, /* mlock2 */
    {424, 424}, /* pidfd_send_signal */
    {428, 434}, /* open_tree to fspick, pidfd_open */
    {437, 438}, /* openat2, pidfd_getfd */
    {442, 443}, /* mount_setattr, quotactl_fd */
    {451, 452}, /* cachestat, fchmodat2 */
    {457, 458}, /* statmount, listmount */
    {463, 466}, /* setxattrat to removexattrat */
};

/* Other threads run, and signals arrive, only during a call that is marked so. */
static void let_block(ThreadId thread, void *layout, void *arguments, void *status, UInt *flags)
{
    (void)thread, (void)layout, (void)arguments, (void)status;
    *flags |= MAY_BLOCK;
}

const struct handlers *__wrap_vgModuleLocal_get_linux_syscall_entry(UInt number)
{
    static const struct handlers passed_on = {.before = let_block};
    /* Some releases hold up every thread during this call. */
    if (number == SYS_io_uring_enter)
        return &passed_on;
    const struct handlers *own = __real_vgModuleLocal_get_linux_syscall_entry(number);
    for (SizeT i = 0; !own && i < LENGTH_OF(harmless_calls); i++)
        if (number >= harmless_calls[i].first && number <= harmless_calls[i].last)
            return &passed_on;
    return own;
}
