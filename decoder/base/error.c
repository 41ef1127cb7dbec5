#include "decoder/base/error.h"

void error_set(GError **error, int code, const char *format, ...)
{
    if (!error || *error)
        return;
    va_list arguments;
    va_start(arguments, format);
    *error = g_error_new_valist(g_quark_from_string("mmprof"), code, format, arguments);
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
