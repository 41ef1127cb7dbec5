/* Checks the file's type before open(), since opening a device can have side effects, and again
 * after, since the path may have changed in between. */
#include "decoder/elf/regular_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "decoder/base/error.h"

bool regular_file_check(int result, const struct stat *status, GError **error)
{
    if (result == 0)
        return S_ISREG(status->st_mode) || FAIL(error, ENODEV, "it is not a regular file");
    error_set_cause_from_errno(error);
    return false;
}

int regular_file_open(const char *path, GError **error)
{
    struct stat status;
    if (!regular_file_check(stat(path, &status), &status, error))
        return -1;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0) {
        error_set_cause_from_errno(error);
    } else if (!regular_file_check(fstat(descriptor, &status), &status, error)) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}
