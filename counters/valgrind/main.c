/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The Valgrind tool behind mmrec --counter exact: joins its parts to the core's events. It links
 * Valgrind's core, and so is a program of its own under the licence in COPYING. */
#include <linux/memfd.h>
#include <pub_tool_clientstate.h>

#include "counters/valgrind/clocks.h"
#include "counters/valgrind/core.h"
#include "counters/valgrind/exec.h"
#include "counters/valgrind/instrument.h"
#include "counters/valgrind/joins.h"
#include "counters/valgrind/macro_calls.h"
#include "counters/valgrind/options.h"
#include "counters/valgrind/random.h"
#include "counters/valgrind/record_ring.h"
#include "counters/valgrind/rlimits.h"
#include "counters/valgrind/startup.h"
#include "counters/valgrind/threads.h"

/* Additions to the core's table of system calls. The core refuses a call whose use of memory it
 * cannot describe to a tool. This tool needs no description, so the kernel gets the calls that
 * leave mappings, threads and signal masks alone. */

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

/* The core's other functions that the tool replaces, and the core's events */

static UChar exit_status;

/* The linker's --wrap sends the core's calls of these functions here. */
HChar *__real_vgPlain_getenv(const HChar *name);
HChar *__wrap_vgPlain_getenv(const HChar *name);
void __real_vgPlain_split_up_argv(Int count, HChar **words);
void __wrap_vgPlain_split_up_argv(Int count, HChar **words);
void __real_vgPlain_kill_self(Int signal);
void __wrap_vgPlain_kill_self(Int signal);
ULong __wrap_vgPlain_di_notify_mmap(Addr address, Bool is_own, Int file);
Int __wrap_vgPlain_mkstemp(const HChar *name, HChar *path);
Int __real_vgPlain_unlink(const HChar *path);
Int __wrap_vgPlain_unlink(const HChar *path);

/* The tool is its own launcher, so it works wherever it is put. */
HChar *__wrap_vgPlain_getenv(const HChar *name)
{
    static char path[VKI_PATH_MAX];
    if (VG_(strcmp)(name, "VALGRIND_LAUNCHER") != 0)
        return __real_vgPlain_getenv(name);
    return VG_(readlink)("/proc/self/exe", path, sizeof path - 1) > 0 ? path : NULL;
}

/* The core loads the program before it lets a tool see the options. */
void __wrap_vgPlain_split_up_argv(Int count, HChar **words)
{
    __real_vgPlain_split_up_argv(count, words);
    rlimits_reserve();
    const char *file = options_get(OPTION_FILE);
    if (file && *file)
        VG_(args_the_exename) = file;
}

/* Nothing else tells a tool that a signal ended the program. */
void __wrap_vgPlain_kill_self(Int signal)
{
    record_ring_put(EXACT_KILLED, 0, 0, (ULong)signal);
    __real_vgPlain_kill_self(signal);
}

/* mmrec reads symbols. The core would take longer over it than many programs run, and gives up on
 * debug information that is newer than itself. */
ULong __wrap_vgPlain_di_notify_mmap(Addr address, Bool is_own, Int file)
{
    (void)address, (void)is_own, (void)file;
    return 0;
}

/* The core would write the command line to a file in TMPDIR, and give up where it cannot. */
Int __wrap_vgPlain_mkstemp(const HChar *name, HChar *path)
{
    *path = '\0';
    Word file = KERNEL(memfd_create, (UWord)name, MFD_CLOEXEC);
    return file < 0 ? -1 : VG_(safe_fd)((Int)file);
}

Int __wrap_vgPlain_unlink(const HChar *path)
{
    return *path ? __real_vgPlain_unlink(path) : 0;
}

static void create_thread(ThreadId parent, ThreadId child)
{
    random_create_thread(parent, child);
    joins_create_thread(parent, child);
}

static void start_thread(ThreadId thread)
{
    if (!startup_entry()) {
        startup_prepare(thread);
        startup_introduce(false);
    }
    threads_start(thread);
}

static void resume_thread(ThreadId thread, ULong blocks)
{
    (void)blocks;
    threads_resume(thread);
    joins_expire();
}

static void start_child(ThreadId thread)
{
    record_ring_connect();
    startup_introduce(true);
    threads_forget_parent(thread);
    macro_calls_forget_parent();
    random_fork_child(thread);
    joins_forget_parent();
}

static void forget_memory(Addr start, SizeT length)
{
    macro_calls_forget(start, length);
    instrument_forget_code(start, length);
    joins_forget(start, length);
}

static void replace_memory(Addr start, SizeT length, Bool reads, Bool writes, Bool runs,
                           ULong symbols)
{
    (void)reads, (void)writes, (void)runs, (void)symbols;
    forget_memory(start, length);
}

static bool sets_fault_handler(UWord signal, Addr action)
{
    return (signal == VKI_SIGSEGV || signal == VKI_SIGBUS || signal == VKI_SIGFPE) &&
           guest_can_read(action, sizeof(Addr)) && *(const Addr *)action > (Addr)VKI_SIG_IGN;
}

static void before_call(ThreadId thread, UInt number, UWord *arguments, UInt count)
{
    (void)count;
    if (number == SYS_exit || number == SYS_exit_group)
        exit_status = (UChar)arguments[0];
    if (number == SYS_rt_sigaction && sets_fault_handler(arguments[0], arguments[1]))
        instrument_expect_faults();
    if (options.pins & EXACT_PIN_JOINS)
        joins_before_call(thread, number, arguments);
    exec_before_call(number, arguments);
    rlimits_before_call(number, arguments);
    exec_before_spawn(thread, number, arguments);
}

static void after_call(ThreadId thread, UInt number, UWord *arguments, UInt count, SysRes result)
{
    (void)count;
    exec_after_call(number);
    rlimits_after_call(thread);
    exec_after_spawn(number, result);
    if (options.pins & EXACT_PIN_JOINS)
        joins_after_call(thread, number, result);
    clocks_after_wait(thread, result);
    if (sr_isError(result))
        return;
    if (options.pins & EXACT_PIN_CLOCKS)
        clocks_after_call(thread, number, arguments);
    if (options.pins & EXACT_PIN_RANDOM)
        random_after_call(thread, number, arguments, sr_Res(result));
    if (options.pins & EXACT_PIN_HASHES)
        random_seed_hashes_after_call(thread, number, arguments);
}

static void before_signal(ThreadId thread, Int signal, Bool has_own_stack)
{
    (void)signal, (void)has_own_stack;
    clocks_interrupt_wait(thread);
    threads_keep_lookup(thread);
}

static void start(void)
{
    const char *inherited = options_get(OPTION_HUB);
    if (!inherited || VG_N_THREADS > LENGTH_OF(record_ring_memory->instructions)) {
        VG_(fmsg)("this tool is not run by hand: use mmrec --counter exact\n");
        VG_(exit)(1);
    }
    char hub[16];
    VG_(sprintf)(hub, "%d", record_ring_init((Int)VG_(strtoll10)(inherited, NULL)));
    options_hand_on(OPTION_HUB, hub);
    record_ring_connect();
    instrument_init();
    rlimits_enforce();
}

static void finish(Int unused)
{
    (void)unused;
    record_ring_put(EXACT_EXIT, 0, 0, exit_status);
}

static void register_tool(void)
{
    VG_(details_name)(EXACT_TOOL_NAME);
    VG_(details_version)(PROJECT_VERSION);
    VG_(details_description)("counts instructions for mmrec");
    VG_(details_copyright_author)("Part of mmprof, under the GNU GPL, version 2 or later.");
    VG_(details_bug_reports_to)("the mmprof project");

    VG_(basic_tool_funcs)(start, instrument_block, finish);
    options_register();
    VG_(needs_client_requests)(macro_calls_handle_request);
    VG_(needs_syscall_wrapper)(before_call, after_call);
    VG_(track_pre_thread_ll_create)(create_thread);
    VG_(track_pre_thread_first_insn)(start_thread);
    VG_(track_pre_thread_ll_exit)(threads_end);
    VG_(track_start_client_code)(resume_thread);
    VG_(track_stop_client_code)(threads_pause);
    VG_(track_pre_deliver_signal)(before_signal);
    VG_(track_new_mem_mmap)(replace_memory);
    VG_(track_die_mem_munmap)(forget_memory);
    VG_(atfork)(NULL, random_fork_parent, start_child);
}

VG_DETERMINE_INTERFACE_VERSION(register_tool)
