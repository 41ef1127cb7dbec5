/* Gathers output in a GString and passes it on in large pieces. */
#include "analyzers/writer.h"

#include "decoder/progress.h"

void writer_init(struct writer *writer, FILE *file)
{
    *writer = (struct writer){.text = g_string_sized_new(WRITER_PIECE_SIZE), .file = file};
}

void writer_drain(struct writer *writer)
{
    GString *text = writer->text;
    if (watched_progress)
        watched_progress->before_output(writer->file);
    errno = 0;
    if (!writer->failure &&
        (fwrite(text->str, 1, text->len, writer->file) != text->len || fflush(writer->file) != 0))
        writer->failure = errno ? errno : EIO;
    g_string_truncate(text, 0);
}

bool writer_check(const struct writer *writer, GError **error)
{
    errno = writer->failure;
    return !writer->failure || FAIL_WITH_ERRNO(error, "write", "the output");
}

bool writer_finish(struct writer *writer, bool is_whole, GError **error)
{
    if (is_whole)
        writer_drain(writer);
    g_string_free(writer->text, true);
    return is_whole && writer_check(writer, error);
}
