/* Loads libpfm4 when a name needs it. Linking it would have every instrumented program relocate
 * its tables at start-up, which takes longer than starting a small program does. */
#include "counters/pfm.h"

#include <dlfcn.h>
#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>
#include <string.h>

/* A static program has these two functions if it was linked with libpfm4. */
#pragma weak pfm_initialize
#pragma weak pfm_get_os_event_encoding

static __typeof__(pfm_get_os_event_encoding) *get_encoding;

/* A direct call of dlopen would draw a warning from every static link, and there it is unsafe
 * with any glibc but the linker's. dlsym() finds no dlopen in such a program. */
static void *open_library(void)
{
    __typeof__(dlopen) *open_object = (__typeof__(open_object))dlsym(RTLD_DEFAULT, "dlopen");
    return open_object ? open_object("libpfm.so.4", RTLD_NOW | RTLD_LOCAL) : NULL;
}

static void load(void)
{
    __typeof__(pfm_initialize) *initialize = pfm_initialize;
    __typeof__(get_encoding) encode = pfm_get_os_event_encoding;
    void *library = initialize && encode ? NULL : open_library();
    if (library) {
        initialize = (__typeof__(initialize))dlsym(library, "pfm_initialize");
        encode = (__typeof__(encode))dlsym(library, "pfm_get_os_event_encoding");
    }
    if (initialize && initialize() == PFM_SUCCESS)
        get_encoding = encode;
}

int mmrec_pfm_encode(const char *name, void *event, size_t size, const char **cause)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!get_encoding) {
        *cause = "libpfm.so.4 is needed to look the name up; install libpfm4, or link a static "
                 "program with -u pfm_initialize -lpfm";
        return -ENOTSUP;
    }
    /* libpfm4 would take the first of a list, and ignore the rest. */
    if (strchr(name, ',')) {
        *cause = "a profile has one counter; record once for each";
        return -EINVAL;
    }
    struct perf_event_attr attributes = {.size = sizeof attributes};
    pfm_perf_encode_arg_t encoding = {.attr = &attributes, .size = sizeof encoding};
    int result = get_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &encoding);
    attributes.size = (uint32_t)size;
    memcpy(event, &attributes, size < sizeof attributes ? size : sizeof attributes);
    *cause = result == PFM_ERR_NOTFOUND
                 ? "there is no such counter; see mmrec --list-counters"
                 : "its unit mask or a modifier is missing or wrong; see libpfm4's showevtinfo";
    return result == PFM_SUCCESS ? 0 : -EINVAL;
}
