#include "analyzers/text/writer.h"

#define ZLIB_CONST
#include <zlib.h>

#include "analyzers/text/text.h"
#include "decoder/model/progress.h"
#include "decoder/model/source.h"
#include "recorder/os/ci_commands.h"

enum {
    GZIP_WINDOW_BITS = 16 + MAX_WBITS, /* zlib's way to ask for a gzip header, without a date */
    GZIP_LEVEL = 3, /* over twice as fast as the usual 6, for a tenth more size */
    GZIP_MEMORY_LEVEL = 8,
};

void writer_init(struct writer *writer, FILE *file)
{
    *writer = (struct writer){.text = g_string_sized_new(WRITER_PIECE_SIZE), .file = file};
}

void writer_compress(struct writer *writer)
{
    if (writer->gzip)
        return;
    writer->gzip = g_new0(z_stream, 1);
    if (deflateInit2(writer->gzip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        writer->failure = ENOMEM;
}

void writer_expect(struct writer *writer, uint64_t size)
{
    if (writer->size_limit && writer->size + size > writer->size_limit && !writer->failure)
        writer->failure = EFBIG;
}

static void pass_on(struct writer *writer, const void *bytes, size_t size)
{
    writer_expect(writer, size);
    writer->size += size;
    if (writer->failure || !writer->file)
        return;
    if (watched_progress)
        watched_progress->before_output(writer->file);
    errno = 0;
    if (fwrite(bytes, 1, size, writer->file) != size || fflush(writer->file) != 0)
        writer->failure = errno ? errno : EIO;
}

static void pass_on_compressed(struct writer *writer, const char *bytes, size_t size, bool is_last)
{
    z_stream *gzip = writer->gzip;
    unsigned char piece[WRITER_PIECE_SIZE / 4];
    size_t taken = 0;
    do {
        if (gzip->avail_in == 0) {
            gzip->next_in = (const unsigned char *)bytes + taken;
            gzip->avail_in = (unsigned)MIN(size - taken, UINT_MAX);
            taken += gzip->avail_in;
        }
        gzip->next_out = piece;
        gzip->avail_out = sizeof piece;
        deflate(gzip, is_last && taken == size ? Z_FINISH : Z_NO_FLUSH);
        pass_on(writer, piece, sizeof piece - gzip->avail_out);
    } while (gzip->avail_out == 0 || taken < size);
}

static void take_piece(void *context, const char *bytes, size_t size)
{
    struct writer *writer = context;
    if (writer->gzip && !writer->failure)
        pass_on_compressed(writer, bytes, size, false);
    else
        pass_on(writer, bytes, size);
}

void writer_drain(struct writer *writer)
{
    GString *text = writer->text;
    if (writer->is_binary)
        take_piece(writer, text->str, text->len);
    else
        writer->is_within_line =
            !mmrec_ci_defuse(text->str, text->len, !writer->is_within_line, take_piece, writer);
    g_string_truncate(text, 0);
}

bool writer_add_file(struct writer *writer, FILE *file)
{
    writer->is_binary = true;
    while (!writer->failure && !feof(file) && !ferror(file)) {
        char *piece = text_reserve(writer->text, WRITER_PIECE_SIZE);
        text_commit(writer->text, fread(piece, 1, WRITER_PIECE_SIZE, file));
        writer_advance(writer);
    }
    return !ferror(file);
}

bool writer_add_source(struct writer *writer, struct source *source, uint64_t offset, uint64_t size,
                       GError **error)
{
    writer->is_binary = true;
    for (uint64_t done = 0; done < size && !writer->failure; done += WRITER_PIECE_SIZE) {
        size_t part = (size_t)MIN(size - done, WRITER_PIECE_SIZE);
        if (!source_read(source, offset + done, text_reserve(writer->text, part), part, error))
            return false;
        text_commit(writer->text, part);
        writer_advance(writer);
    }
    return writer_check(writer, error);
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
    if (is_whole && writer->gzip && !writer->failure)
        pass_on_compressed(writer, "", 0, true);
    g_string_free(writer->text, true);
    if (writer->gzip)
        deflateEnd(writer->gzip);
    g_free(writer->gzip);
    return is_whole && writer_check(writer, error);
}
