/* Decodes through ICU. GLib and iconv cannot tell an encoding by its byte order mark. */
#include "decoder/base/encoding.h"

#include <sys/stat.h>
#include <unicode/ucnv.h>
#include <unicode/ucnv_cb.h>
#include <unistd.h>

#include "decoder/base/error.h"

struct substitution {
    bool reads_latin1;
    bool is_valid;
};

static void substitute(const void *context, UConverterToUnicodeArgs *arguments, const char *units,
                       int32_t length, UConverterCallbackReason reason, UErrorCode *status)
{
    if (reason > UCNV_IRREGULAR)
        return;
    struct substitution *substitution = (void *)(uintptr_t)context;
    substitution->is_valid = false;
    const bool as_latin1 =
        substitution->reads_latin1 && ucnv_getType(arguments->converter) == UCNV_UTF8;
    *status = U_ZERO_ERROR;
    for (int32_t i = 0; i < (as_latin1 ? length : 1); i++)
        ucnv_cbToUWriteUChars(arguments, &(UChar){as_latin1 ? (uint8_t)units[i] : 0xFFFD}, 1, 0,
                              status);
}

bool encoding_decode(GString *text, const char *encoding, bool obeys_mark)
{
    UErrorCode status = U_ZERO_ERROR;
    const int32_t size = (int32_t)text->len;
    int32_t mark = 0;
    const char *marked =
        obeys_mark ? ucnv_detectUnicodeSignature(text->str, size, &mark, &status) : NULL;
    if (!marked && !encoding)
        return true;

    struct substitution substitution = {.reads_latin1 = encoding, .is_valid = true};
    UConverter *converter = ucnv_open(marked ? marked : encoding, &status);
    ucnv_setToUCallBack(converter, substitute, &substitution, NULL, NULL, &status);
    /* A byte gives at most the three of U+FFFD. Pages that stay untouched cost nothing. */
    const size_t room = MIN(3 * text->len + 1, (size_t)INT32_MAX);
    char *decoded = g_malloc(room);
    const int32_t length = ucnv_toAlgorithmic(UCNV_UTF8, converter, decoded, (int32_t)room,
                                              text->str + mark, size - mark, &status);
    ucnv_close(converter);
    if (U_SUCCESS(status))
        g_string_append_len(g_string_truncate(text, 0), decoded, length);
    else
        g_string_assign(text, "\uFFFD");
    g_free(decoded);
    return substitution.is_valid && U_SUCCESS(status);
}

/* Reads to the end, since a pipe or a file of /proc states no size. Returns an errno value. */
static int read_all(int descriptor, size_t limit, GString *text)
{
    struct stat status;
    if (fstat(descriptor, &status) == 0 && (uint64_t)status.st_size > limit)
        return EFBIG;
    char block[1 << 16];
    for (ssize_t count; (count = read(descriptor, block, sizeof block));) {
        if (count < 0 && errno != EINTR)
            return errno;
        if (count > 0 && text->len + (size_t)count > limit)
            return EFBIG;
        g_string_append_len(text, block, MAX(count, 0));
    }
    return 0;
}

GString *encoding_read_text(int descriptor, size_t limit, GError **error)
{
    GString *text = g_string_new(NULL);
    const int failure = read_all(descriptor, limit, text);
    if (failure) {
        g_string_free(text, TRUE);
        if (failure == EFBIG)
            error_set(error, EFBIG, "it is larger than the limit of %zu MiB", limit >> 20);
        else
            error_set(error, failure, "%s", strerror(failure));
        return NULL;
    }
    encoding_decode(text, NULL, true);
    return text;
}
