/* Checks the file's type before open(), since opening a device can have side effects, and again
 * after, since the path may have changed in between. */
#include "decoder/elf/regular_file.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

int regular_file_open(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
    if (S_ISREG(status.st_mode)) {
        const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (descriptor < 0 || (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)))
            return descriptor;
        close(descriptor);
    }
    errno = REGULAR_FILE_OTHER_TYPE;
    return -1;
}

const char *regular_file_explain(int number)
{
    return number == REGULAR_FILE_OTHER_TYPE ? "it is not a regular file" : g_strerror(number);
}
