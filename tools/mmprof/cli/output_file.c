#include "tools/mmprof/cli/output_file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    LINK_LIMIT = 40,
    PRIVATE_MODE = S_IRUSR | S_IWUSR,
};

/* The temporary file, for the signal handler. */
static _Atomic(const char *) unfinished_path;

static bool has_closed_stdout;

void output_file_remove_unfinished(void)
{
    const char *path = unfinished_path;
    if (path)
        unlink(path);
}

bool output_file_has_closed_stdout(void)
{
    return has_closed_stdout;
}

static void remove_unfinished_and_die(int signal_number)
{
    output_file_remove_unfinished();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void remove_on_signals(const char *path)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU};
    unfinished_path = path;
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        if (signal(signals[i], remove_unfinished_and_die) == SIG_IGN)
            signal(signals[i], SIG_IGN);
}

/* Such a path stands for a descriptor that is open already, perhaps for appending to a file. */
static bool names_descriptor(const char *path)
{
    return g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/dev/fd/") ||
           g_str_has_prefix(path, "/proc/");
}

/* Unlike realpath(), this also follows a link to a file that does not exist yet. */
static char *follow_links(const char *path)
{
    char *current = g_strdup(path);
    for (int i = 0; i < LINK_LIMIT; i++) {
        g_autofree char *target = g_file_read_link(current, NULL);
        if (!target)
            break;
        g_autofree char *folder = g_path_get_dirname(current);
        g_free(current);
        current =
            g_path_is_absolute(target) ? g_strdup(target) : g_build_filename(folder, target, NULL);
    }
    return current;
}

static char *path_of_descriptor(int descriptor)
{
    return g_strdup_printf("/proc/self/fd/%d", descriptor);
}

/* Not even SIGKILL leaves an O_TMPFILE file behind. Naming it later needs /proc. */
static int open_nameless(const char *folder, mode_t mode)
{
    int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    g_autofree char *path = path_of_descriptor(descriptor);
    if (descriptor < 0 || access(path, F_OK) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

static bool open_temporary(struct output_file *output, const struct stat *replaced, GError **error)
{
    if (replaced && access(output->path, W_OK) != 0)
        return FAIL_WITH_ERRNO(error, "write", output->path);
    g_autofree char *folder = g_path_get_dirname(output->path);
    g_autofree char *unique = g_uuid_string_random();
    output->temporary_path = g_strconcat(folder, "/.mmprof-", unique, NULL);
    remove_on_signals(output->temporary_path);
    const mode_t mode = output->is_private ? PRIVATE_MODE : 0666;
    int descriptor = open_nameless(folder, mode);
    output->is_nameless = descriptor >= 0;
    if (descriptor < 0)
        descriptor = open(output->temporary_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    if (descriptor < 0)
        return FAIL_WITH_ERRNO(error, "create", output->path);
    /* Some file systems have no modes, which is no reason to fail. */
    if (replaced)
        (void)fchmod(descriptor, replaced->st_mode & (output->is_private ? PRIVATE_MODE : 0777));
    output->file = fdopen(descriptor, "w");
    if (output->file)
        return true;
    error_set_from_errno(error, "create", output->path);
    close(descriptor);
    return false;
}

static bool check_is_no_input(const char *name, const struct stat *status,
                              const struct inputs *inputs, GError **error)
{
    return !S_ISREG(status->st_mode) || !inputs_include_file(inputs, status) ||
           FAIL(error, EEXIST, "%s is one of the inputs; choose another output", name);
}

static bool open_file(struct output_file *output, const char *path, const struct inputs *inputs,
                      GError **error)
{
    bool is_standard = !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    const char *name = is_standard ? "standard output" : path;
    struct stat status;
    bool exists = (is_standard ? fstat(STDOUT_FILENO, &status) : stat(path, &status)) == 0;
    if (!exists && errno != ENOENT)
        return FAIL_WITH_ERRNO(error, "write", name);
    if (exists && inputs && !check_is_no_input(name, &status, inputs, error))
        return false;

    if (is_standard || names_descriptor(path) || (exists && !S_ISREG(status.st_mode))) {
        output->path = g_strdup(name);
        output->file = is_standard ? stdout : fopen(path, "ae");
        /* The shell has made this file for the output. One with more in it is a log. */
        if (output->file && output->is_private && exists && S_ISREG(status.st_mode) &&
            !status.st_size)
            (void)fchmod(fileno(output->file), status.st_mode & PRIVATE_MODE);
        return output->file || FAIL_WITH_ERRNO(error, "write", name);
    }
    output->path = follow_links(path);
    return open_temporary(output, exists ? &status : NULL, error);
}

bool output_file_open(struct output_file *output, const char *path, const struct inputs *inputs,
                      GError **error)
{
    if (!open_file(output, path, inputs, error))
        return false;
    writer_init(&output->writer, output->file);
    if (path && g_str_has_suffix(path, ".gz"))
        writer_compress(&output->writer);
    return true;
}

bool output_file_spare(const struct output_file *output, const struct inputs *inputs,
                       GError **error)
{
    struct stat status;
    const int result =
        output->temporary_path ? stat(output->path, &status) : fstat(fileno(output->file), &status);
    return result != 0 || check_is_no_input(output->path, &status, inputs, error);
}

bool output_file_accept_binary(const struct output_file *output, GError **error)
{
    return !isatty(fileno(output->file)) ||
           FAIL(error, EINVAL, "the output is binary, and %s is a terminal; name a file with -o",
                output->path);
}

static void forget_temporary(struct output_file *output)
{
    unfinished_path = NULL;
    g_free(output->temporary_path);
    output->temporary_path = NULL;
}

/* linkat() cannot replace a file. In that case the output takes the temporary name, and is then
 * renamed. */
static bool give_name(struct output_file *output)
{
    g_autofree char *path = path_of_descriptor(fileno(output->file));
    if (linkat(AT_FDCWD, path, AT_FDCWD, output->path, AT_SYMLINK_FOLLOW) != 0)
        return linkat(AT_FDCWD, path, AT_FDCWD, output->temporary_path, AT_SYMLINK_FOLLOW) == 0;
    forget_temporary(output);
    return true;
}

static bool close_file(struct output_file *output)
{
    has_closed_stdout |= output->file == stdout;
    return fclose(g_steal_pointer(&output->file)) == 0;
}

static bool finish_writer(struct output_file *output, bool is_whole, GError **error)
{
    const bool is_written = output->writer.text && writer_finish(&output->writer, is_whole, error);
    output->writer.text = NULL;
    return is_written;
}

bool output_file_commit(struct output_file *output, GError **error)
{
    if (!output->file)
        return true;
    if (!finish_writer(output, true, error))
        return false;
    if (fflush(output->file) != 0 || (output->is_nameless && !give_name(output)) ||
        !close_file(output) ||
        (output->temporary_path && rename(output->temporary_path, output->path) != 0))
        return FAIL_WITH_ERRNO(error, "write", output->path);
    forget_temporary(output);
    return true;
}

void output_file_explain_failure(const struct output_file *output, GError **error)
{
    if (!output->file || !ferror(output->file))
        return;
    int code = (*error)->code;
    g_clear_error(error);
    errno = code;
    error_set_from_errno(error, "write", output->path);
}

void output_file_finish(struct output_file *output)
{
    finish_writer(output, false, NULL);
    if (output->file)
        close_file(output);
    if (output->temporary_path)
        unlink(output->temporary_path);
    forget_temporary(output);
    g_free(output->path);
}
