#include "counters/translator/system/exec.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "counters/translator/base/guest.h"
#include "counters/translator/base/link.h"
#include "counters/translator/system/elf_file.h"
#include "counters/translator/system/proc_self.h"
#include "counters/translator/system/signals.h"
#include "counters/translator/system/stops.h"
#include "counters/translator/system/threads.h"

/* The kernel's limits. */
enum {
    SCRIPT_HEAD = 256,
    MOST_SCRIPTS = 4,
};

const char *translator_path;

struct execution {
    int folder;
    uint64_t arguments, environment;
    char path[PATH_MAX];
    char route[DESCRIPTOR_PATH_SIZE]; /* to a descriptor that stands for the path, or empty */
    char name[PATH_MAX + 32];         /* as the program gets it */

    int file; /* the program, or the last interpreter of a script */
    char heads[MOST_SCRIPTS][SCRIPT_HEAD + 1];
    /* What takes the place of a script's first argument, last first. */
    const char *words[2 * MOST_SCRIPTS + 1];
    size_t word_count;
};

struct opening {
    int folder;
    const char *path;
};

static long open_file(void *context)
{
    const struct opening *opening = context;
    return kernel_call(SYS_openat, opening->folder, opening->path, O_RDONLY | O_CLOEXEC);
}

/* -1 unless the file can be run and read, and gives no privileges. */
static int open_program(int folder, const char *path)
{
    struct stat status;
    if (kernel_call(SYS_newfstatat, folder, path, &status, 0) || !S_ISREG(status.st_mode) ||
        status.st_mode & (S_ISUID | S_ISGID) || kernel_call(SYS_faccessat, folder, path, X_OK))
        return -1;
    const long file =
        memory_call_beyond_limit(RLIMIT_NOFILE, open_file, &(struct opening){folder, path});
    if (file >= 0 && kernel_call(SYS_fgetxattr, file, "security.capability", NULL, 0L) > 0) {
        kernel_call(SYS_close, file);
        return -1;
    }
    return file < 0 ? -1 : (int)file;
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

/* Adds the words of a #! line. Returns the interpreter, or NULL. */
static const char *read_script(struct execution *execution, char *head)
{
    char *end = head;
    while (*end && *end != '\n')
        end++;
    if (end - head >= SCRIPT_HEAD - 1) /* the kernel has its own way with a line that it cuts */
        return NULL;
    while (is_blank(end[-1]))
        end--;
    *end = 0;
    char *interpreter = head + 2;
    while (is_blank(*interpreter))
        interpreter++;
    char *argument = interpreter;
    while (*argument && !is_blank(*argument))
        argument++;
    while (is_blank(*argument))
        *argument++ = 0;
    if (!execution->word_count)
        execution->words[execution->word_count++] = execution->name;
    if (*argument)
        execution->words[execution->word_count++] = argument;
    return execution->words[execution->word_count++] = interpreter;
}

static bool can_load(int file)
{
    struct elf_file elf;
    if (!elf_file_read(&elf, file))
        return false;
    if (!*elf.interpreter)
        return true;
    const int interpreter = open_program(AT_FDCWD, elf.interpreter);
    const bool is_loadable = interpreter >= 0 && elf_file_read(&elf, interpreter);
    kernel_call(SYS_close, interpreter);
    return is_loadable;
}

/* Opens `execution->file`, or leaves it -1 if only the kernel can say what happens. */
static void find_program(struct execution *execution)
{
    const bool is_relative = execution->folder != AT_FDCWD && *execution->path != '/';
    char *end = text_append(execution->name, is_relative ? "/dev/fd/" : "");
    if (is_relative)
        end = text_append(text_append_number(end, (uint32_t)execution->folder, 10),
                          *execution->path ? "/" : "");
    text_append(end, execution->path);
    int file =
        open_program(execution->folder, *execution->route ? execution->route : execution->path);
    for (size_t depth = 0; file >= 0 && !can_load(file); depth++) {
        char *head =
            depth < MOST_SCRIPTS ? memset(execution->heads[depth], 0, SCRIPT_HEAD + 1) : NULL;
        const bool is_script = head && kernel_call(SYS_pread64, file, head, SCRIPT_HEAD, 0L) > 2 &&
                               text_after(head, "#!") &&
                               !(is_relative && kernel_call(SYS_fcntl, execution->folder, F_GETFD));
        const char *interpreter = is_script ? read_script(execution, head) : NULL;
        kernel_call(SYS_close, file);
        file = interpreter ? open_program(AT_FDCWD, interpreter) : -1;
    }
    execution->file = file;
}

/* -1 if the list faults. */
static long count_words(uint64_t list)
{
    long count = 0;
    for (uint64_t word = list; word; count += word != 0)
        if (!guest_read(&word, list + (uint64_t)count * sizeof word, sizeof word))
            return -1;
    return count;
}

static long forward(const struct thread *thread, const struct system_call *call)
{
    signals_prepare_exec(thread->process, false);
    const long result = kernel_forward(call);
    signals_prepare_exec(thread->process, true);
    return result;
}

static long run_translator(struct thread *thread, const struct execution *execution, int channel)
{
    const long given = count_words(execution->arguments),
               settings_count = count_words(execution->environment);
    if (given < 0 || settings_count < 0)
        return -EFAULT;
    const size_t skipped = execution->word_count && given;
    const size_t count = execution->word_count + (size_t)given - skipped;
    const size_t size =
        (count + (size_t)settings_count + 3) * sizeof(char *) + sizeof execution->name + 128;
    const long memory = kernel_call(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
    if (kernel_has_failed(memory))
        return memory;
    const char **arguments = thread->exec_arguments = (void *)memory,
               **environment = arguments + count + 1;
    thread->exec_arguments_size = size;
    for (size_t i = 0; i < execution->word_count; i++)
        arguments[i] = execution->words[execution->word_count - 1 - i];
    guest_read(arguments + execution->word_count, execution->arguments + skipped * sizeof(char *),
               ((size_t)given - skipped) * sizeof(char *));
    guest_read(environment, execution->environment, (size_t)settings_count * sizeof(char *));
    char *variable = (char *)(environment + settings_count + 2),
         *end = text_append(variable, EXEC_VARIABLE);
    environment[settings_count] = variable;
    const uint32_t numbers[] = {(uint32_t)channel, settings, (uint32_t)execution->file};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        end = text_append(text_append_number(end, numbers[i], 10), " ");
    text_append(end, execution->name);

    kernel_call(SYS_fcntl, channel, F_SETFD, 0);
    kernel_call(SYS_fcntl, execution->file, F_SETFD, 0);
    const long result =
        forward(thread, &(struct system_call){SYS_execve,
                                              {(uint64_t)translator_path, (uint64_t)arguments,
                                               (uint64_t)environment}});
    kernel_call(SYS_fcntl, channel, F_SETFD, FD_CLOEXEC);
    kernel_call(SYS_munmap, arguments, size);
    thread->exec_arguments = NULL;
    return result;
}

static void report(enum exact_type type, bool is_native, const char *path)
{
    const struct exact_event event = {.label = is_native,
                                      .value = (uint64_t)kernel_call(SYS_getpid)};
    link_put(type, &event, sizeof event, path, strlen(path));
}

/* An exec ends the other threads wherever they are. It keeps the lock, so that none of them is in
 * the middle of a call on the channel. The exec of a child of vfork ends nothing. */
static void begin_exec(const struct thread *thread, bool is_native, const char *path)
{
    report(EXACT_EXEC, is_native, path);
    if (thread->process->is_vforked)
        lock_release();
}

static void fail_exec(const struct thread *thread, bool is_native)
{
    if (thread->process->is_vforked)
        lock_take();
    report(EXACT_EXEC_FAILED, is_native, "");
}

static long duplicate(void *file)
{
    return kernel_call(SYS_fcntl, *(const int *)file, F_DUPFD_CLOEXEC, 0L);
}

/* The next translator needs one for its shared memory, and without that could report nothing. */
static bool has_spare_descriptor(int file)
{
    return !kernel_call(SYS_close, memory_call_beyond_limit(RLIMIT_NOFILE, duplicate, &file));
}

/* Fails with ENOEXEC if the translator cannot be run, as after chroot. */
static long run_counted(struct thread *thread, const struct execution *execution)
{
    const bool is_vforked = thread->process->is_vforked;
    int channel = thread->process->channel;
    if (is_vforked)
        link_ask(EXACT_CALL_SPAWN, &channel, 1);
    long result = -ENOEXEC;
    if (channel >= 0 && has_spare_descriptor(execution->file) &&
        link_ask(EXACT_CALL_WAIT, NULL, 0)) {
        begin_exec(thread, false, execution->name);
        result = run_translator(thread, execution, channel);
        fail_exec(thread, false);
    }
    if (is_vforked)
        kernel_call(SYS_close, channel);
    return result == -E2BIG || result == -EFAULT || result == KERNEL_RESTART ? result : -ENOEXEC;
}

long exec_run(struct thread *thread, const struct system_call *call, bool may_run_natively)
{
    const bool has_folder = call->number == SYS_execveat;
    const uint64_t *arguments = call->arguments + has_folder;
    struct execution execution;
    execution.folder = has_folder ? (int)call->arguments[0] : AT_FDCWD;
    const int flags = has_folder ? (int)arguments[3] : 0;
    execution.arguments = arguments[1];
    execution.environment = arguments[2];
    execution.word_count = 0;
    const long length =
        arguments[0] ? guest_read_string(execution.path, arguments[0], PATH_MAX) : -1;
    struct stat status;
    const long problem =
        kernel_call(SYS_newfstatat, execution.folder, arguments[0], &status, flags);
    if (length < 0 || problem || S_ISLNK(status.st_mode))
        return length < 0 ? -EFAULT : problem ? problem : -ELOOP;

    const bool is_itself = proc_self_is_exe(execution.folder, execution.path);
    *execution.route = 0;
    if (is_itself || !length)
        text_append_descriptor(execution.route,
                               is_itself ? thread->process->program : execution.folder);
    find_program(&execution);
    lock_take();
    if (!thread->process->is_vforked) {
        stops_begin(thread);
        threads_await_vforks();
    }
    long result = execution.file >= 0 ? run_counted(thread, &execution) : -ENOEXEC;
    kernel_call(SYS_close, execution.file);
    if (result == -ENOEXEC && may_run_natively) {
        struct system_call native = *call;
        if (is_itself)
            native.arguments[has_folder] = (uint64_t)execution.route;
        kernel_call(SYS_fcntl, thread->process->channel, F_SETFD, FD_CLOEXEC);
        begin_exec(thread, true, execution.name);
        result = forward(thread, &native);
        fail_exec(thread, true);
    }
    stops_end(thread, result == KERNEL_RESTART);
    lock_release();
    return result;
}
