/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hands the hub on to the next program. One that Valgrind cannot run is let go to run natively,
 * where Valgrind would make the exec fail; mmrec notices that it never reports. */
#include "counters/valgrind/exec.h"

#include <elf.h>

#include "counters/valgrind/channel.h"
#include "counters/valgrind/options.h"

static bool can_follow(const char *path)
{
    struct vg_stat status;
    if (sr_isError(VG_(stat)(path, &status)) || !VKI_S_ISREG(status.mode))
        return true; /* the exec is going to fail */
    if (status.mode & (VKI_S_ISUID | VKI_S_ISGID) ||
        KERNEL(getxattr, (UWord)path, (UWord) "security.capability") >= 0)
        return false;

    Elf64_Ehdr header = {0};
    Int file = VG_(fd_open)(path, VKI_O_RDONLY, 0);
    if (file >= 0) {
        VG_(read)(file, &header, sizeof header);
        VG_(close)(file);
    }
    return VG_(memcmp)(header.e_ident, ELFMAG, SELFMAG) != 0 ||
           (header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == EM_X86_64);
}

static const char *string_or_nothing(Addr address)
{
    Word length = guest_string_length(address);
    return length >= 0 && length < VKI_PATH_MAX ? (const char *)address : "";
}

/* The next Valgrind would look for a bare name in PATH, and would find itself at /proc/self/exe. */
static void hand_on_file(const char *path)
{
    char file[VKI_PATH_MAX + 2] = "", link[32];
    VG_(sprintf)(link, "/proc/%d/exe", VG_(getpid)());
    if (VG_(strcmp)(path, "/proc/self/exe") == 0 || VG_(strcmp)(path, link) == 0) {
        VG_(sprintf)(link, "/proc/self/fd/%d", VG_(cl_exec_fd));
        VG_(readlink)(link, file, VKI_PATH_MAX);
    } else if (*path && !VG_(strchr)(path, '/')) {
        VG_(sprintf)(file, "./%s", path);
    }
    options_hand_on(OPTION_FILE, file);
}

void exec_before_call(UInt number, const UWord *arguments)
{
    if (number != SYS_execve && number != SYS_execveat)
        return;
    arguments += number == SYS_execveat;
    const char *path = string_or_nothing(arguments[0]);
    Addr name = guest_can_read(arguments[1], sizeof(Addr)) ? *(const Addr *)arguments[1] : 0;
    options_hand_on(OPTION_NAME, string_or_nothing(name));
    hand_on_file(number == SYS_execve ? path : "");

    /* The core keeps a program's new limit from the kernel, and so from the next program. */
    VG_(setrlimit)(VKI_RLIMIT_STACK, &VG_(client_rlimit_stack));
    VG_(clo_trace_children) = can_follow(path);
    channel_bequeath(VG_(clo_trace_children));
    channel_put_text(*path ? path : string_or_nothing(name));
    channel_put(EXACT_EXEC, 0, 0, 0);
}

void exec_after_call(UInt number)
{
    if (number != SYS_execve && number != SYS_execveat)
        return;
    channel_bequeath(false);
    channel_put(EXACT_EXEC_FAILED, 0, 0, 0);
}
