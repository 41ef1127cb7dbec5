#include "decoder/base/temporary.h"

#include <fcntl.h>
#include <unistd.h>

#include "decoder/base/error.h"

int temporary_file_create(GError **error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "mmprof-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (descriptor >= 0)
        unlink(path);
    else
        error_set_cause_from_errno(error);
    return descriptor;
}
