/* How libmmprof fails inside: a GError whose code is an errno value. */
#ifndef DECODER_BASE_ERROR_H
#define DECODER_BASE_ERROR_H

#include <errno.h>
#include <glib.h>
#include <stdbool.h>

enum {
    ERROR_DAMAGED = EBADMSG,
    ERROR_NOT_A_PROFILE = ENOEXEC,
    ERROR_UNSUPPORTED = ENOTSUP,
    ERROR_NOTHING_THERE = ENODATA,
    ERROR_NOT_COMPARABLE = EDOM,
};

/* Sets *error, unless error is NULL or holds an earlier failure. */
void error_set(GError **error, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same as an expression that is false, for `return FAIL(...)`. */
#define FAIL(...) (error_set(__VA_ARGS__), false)

/* Fails with "cannot ACTION NAME: " and the text of errno. */
#define FAIL_WITH_ERRNO(error, action, name) (error_set_from_errno(error, action, name), false)
void error_set_from_errno(GError **error, const char *action, const char *name);

/* For a helper whose callers each have a sentence of their own: the message is only the text of
 * errno, and the helper's comment says that its error is a cause. */
void error_set_cause_from_errno(GError **error);

#endif
