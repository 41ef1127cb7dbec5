#include "decoder/base/error.h"

#include <pthread.h>

static GQuark domain;

static void register_domain(void)
{
    domain = g_quark_from_static_string("mmprof");
}

void error_set(GError **error, int code, const char *format, ...)
{
    if (!error || *error)
        return;
    /* Not G_DEFINE_QUARK, whose lock ThreadSanitizer cannot see. */
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_domain);
    va_list arguments;
    va_start(arguments, format);
    *error = g_error_new_valist(domain, code, format, arguments);
    va_end(arguments);
}

void error_set_from_errno(GError **error, const char *action, const char *name)
{
    int code = errno;
    error_set(error, code, "cannot %s %s: %s", action, name, strerror(code));
}

void error_set_cause_from_errno(GError **error)
{
    int code = errno;
    error_set(error, code, "%s", strerror(code));
}
