/* Turns bytes into text. No other file knows encodings or byte order marks. */
#ifndef DECODER_BASE_ENCODING_H
#define DECODER_BASE_ENCODING_H

#include <glib.h>
#include <stdbool.h>

/* Converts up to 1 GiB of `text` to UTF-8 from `encoding`, which is an IANA name, or NULL to leave
 * the bytes as they are. With `obeys_mark`, a byte order mark overrides `encoding`, and is removed.
 * The result is false if something was invalid: that becomes U+FFFD. Where `encoding` is given, a
 * stray byte in UTF-8 is read as Latin-1, as EventHeader's own decoders do. */
bool encoding_decode(GString *text, const char *encoding, bool obeys_mark);

/* The rest of a file or a pipe, decoded as its byte order mark says; or NULL. The error is a
 * cause, with the code EFBIG if there are more than `limit` bytes. */
GString *encoding_read_text(int descriptor, size_t limit, GError **error);

#endif
