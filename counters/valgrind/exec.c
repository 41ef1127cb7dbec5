/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hands the hub on to the next program. One that Valgrind cannot run is let go to run natively,
 * where Valgrind would make the exec fail; mmrec notices that it never reports. An exec that the
 * kernel would refuse is refused here, since the core cannot return from one. */
#include "counters/valgrind/exec.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "counters/valgrind/options.h"
#include "counters/valgrind/record_ring.h"
#include "counters/valgrind/rlimits.h"

enum {
    /* The kernel's limits on one argument, and on all of them with the environment. */
    LONGEST_ARGUMENT = 128 << 10,
    LEAST_ROOM = 128 << 10,
    MOST_ROOM = 6 << 20,
    OWN_ARGUMENTS_SIZE = 1024, /* what the core adds for the next tool, apart from paths */
    SCRIPT_LINE_SIZE = 256,
};

/* What the kernel is going to answer to the current exec, if that is an errno. */
static Word refusal;

SysRes __real_vgPlain_pre_exec_check(const HChar *path, Int *file, Bool allows_setuid);
SysRes __wrap_vgPlain_pre_exec_check(const HChar *path, Int *file, Bool allows_setuid);

struct next_program {
    bool is_foreign; /* ELF, but not for x86-64 */
    char interpreter[VKI_PATH_MAX];
};

static void read_at(Int file, void *bytes, SizeT size, ULong offset)
{
    VG_(memset)(bytes, 0, size);
    KERNEL(pread64, (UWord)file, (UWord)bytes, size, offset);
}

static void read_program(Int file, struct next_program *program)
{
    union {
        Elf64_Ehdr elf;
        char line[SCRIPT_LINE_SIZE + 1];
    } start = {0};
    read_at(file, &start, SCRIPT_LINE_SIZE, 0);
    start.line[SCRIPT_LINE_SIZE] = '\0';
    if (VG_(strncmp)(start.line, "#!", 2) == 0) {
        const char *path = start.line + 2 + VG_(strspn)(start.line + 2, " \t");
        VG_(memcpy)(program->interpreter, path, VG_(strcspn)(path, " \t\n"));
    }
    if (VG_(memcmp)(start.elf.e_ident, ELFMAG, SELFMAG) != 0)
        return;
    program->is_foreign =
        start.elf.e_ident[EI_CLASS] != ELFCLASS64 || start.elf.e_machine != EM_X86_64;
    for (UInt i = 0; !program->is_foreign && i < start.elf.e_phnum; i++) {
        Elf64_Phdr header;
        read_at(file, &header, sizeof header, start.elf.e_phoff + i * sizeof header);
        if (header.p_type == PT_INTERP && header.p_filesz < sizeof program->interpreter)
            read_at(file, program->interpreter, header.p_filesz, header.p_offset);
    }
}

/* Returns 0 or a negative errno. */
static Word check_access(const char *path, UWord mode)
{
    Word result = KERNEL(faccessat2, (UWord)VKI_AT_FDCWD, (UWord)path, mode, AT_EACCESS);
    return result == -ENOSYS || result == -EPERM ? KERNEL(access, (UWord)path, mode) : result;
}

/* Sets `refusal` for a missing interpreter. */
static bool can_follow(const char *path)
{
    struct vg_stat status;
    if (sr_isError(VG_(stat)(path, &status)) || !VKI_S_ISREG(status.mode))
        return true; /* the exec is going to fail */
    struct next_program program = {0};
    Int file = VG_(fd_open)(path, VKI_O_RDONLY, 0);
    if (file >= 0) {
        read_program(file, &program);
        VG_(close)(file);
    }
    if (!refusal)
        refusal = check_access(path, X_OK);
    if (!refusal && *program.interpreter)
        refusal = check_access(program.interpreter, X_OK);

    /* After chroot or setuid, the tool or what it needs may be out of reach. */
    return !program.is_foreign && !(status.mode & (VKI_S_ISUID | VKI_S_ISGID)) &&
           KERNEL(getxattr, (UWord)path, (UWord) "security.capability") < 0 &&
           check_access(VG_(name_of_launcher), X_OK) == 0 &&
           check_access("/proc/self/maps", R_OK) == 0;
}

/* The bytes that a list of strings takes on the next program's stack. */
static SizeT measure_strings(Addr list)
{
    SizeT size = 0;
    for (; guest_can_read(list, sizeof(Addr)) && *(const Addr *)list; list += sizeof(Addr)) {
        Word length = guest_string_length(*(const Addr *)list);
        size += length >= LONGEST_ARGUMENT ? MOST_ROOM : (SizeT)(length + 1) + sizeof(Addr);
    }
    return size;
}

static bool is_too_long(const char *path, SizeT size)
{
    UWord room = VG_MIN(VG_(client_rlimit_stack).rlim_cur / 4, (UWord)MOST_ROOM);
    SizeT added = OWN_ARGUMENTS_SIZE + 3 * VG_(strlen)(path) + VG_(strlen)(VG_(name_of_launcher));
    return size + added > VG_MAX(room, (UWord)LEAST_ROOM);
}

/* The next tool writes the arguments and the auxiliary vector to files, and would get SIGXFSZ. */
static bool may_write(SizeT arguments_size)
{
    struct vki_rlimit limit;
    return VG_(getrlimit)(RLIMIT_FSIZE, &limit) != 0 ||
           limit.rlim_cur >= arguments_size + OWN_ARGUMENTS_SIZE;
}

/* The core's last check before an exec. The core ends the process if the exec fails after this. */
SysRes __wrap_vgPlain_pre_exec_check(const HChar *path, Int *file, Bool allows_setuid)
{
    SysRes result = __real_vgPlain_pre_exec_check(path, file, allows_setuid);
    if (!sr_isError(result) && refusal)
        return VG_(mk_SysRes_Error)((UWord)-refusal);
    if (!sr_isError(result))
        rlimits_hand_on(VG_(clo_trace_children));
    return result;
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

    SizeT size = measure_strings(arguments[1]);
    refusal = is_too_long(path, size + measure_strings(arguments[2])) ? -E2BIG : 0;
    VG_(clo_trace_children) = can_follow(path) && may_write(size);
    record_ring_bequeath(VG_(clo_trace_children));
    record_ring_put_text(*path ? path : string_or_nothing(name));
    record_ring_put(EXACT_EXEC, 0, 0, 0);
}

void exec_after_call(UInt number)
{
    if (number != SYS_execve && number != SYS_execveat)
        return;
    record_ring_bequeath(false);
    record_ring_put(EXACT_EXEC_FAILED, 0, 0, 0);
}

/* posix_spawn. glibc clones a child that shares the parent's memory, and waits. A child that
 * fails stores the errno in the parent's stack frame, and exits. Valgrind keeps the wait but
 * gives the child a copy of the memory, so the child's changes to that frame go back through a
 * shared page. */

enum {
    SPAWN_FLAGS = VKI_CLONE_VM | VKI_CLONE_VFORK,
    FRAME_SIZE = VKI_PAGE_SIZE / 2,
};

static struct copies {
    UChar before[FRAME_SIZE];
    UChar after[FRAME_SIZE];
} * copies;

/* The parent's stack frame. frame_size is 0 except in a parent during the clone, and in the
 * child. */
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

void exec_before_spawn(ThreadId thread, UInt number, const UWord *arguments)
{
    if (is_fork(number))
        frame_size = 0;
    if (number == SYS_clone && (arguments[0] & SPAWN_FLAGS) == SPAWN_FLAGS && arguments[1])
        share_frame(VG_(get_SP)(thread));
    if ((number == SYS_exit || number == SYS_exit_group) && frame_size &&
        guest_can_read((Addr)frame, frame_size))
        VG_(memcpy)(copies->after, frame, frame_size);
}

void exec_after_spawn(UInt number, SysRes result)
{
    if (!is_fork(number) || (!sr_isError(result) && sr_Res(result) == 0))
        return;
    for (SizeT i = 0; i < frame_size; i++)
        if (copies->after[i] != copies->before[i])
            frame[i] = copies->after[i];
    frame_size = 0;
}
