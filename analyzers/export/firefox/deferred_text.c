#include "analyzers/export/firefox/deferred_text.h"

#include <unistd.h>

#include "analyzers/text/text.h"
#include "decoder/base/temporary.h"

struct deferred_piece {
    uint64_t start;
    size_t size;
};

void deferred_file_finish(struct deferred_file *spool)
{
    if (spool->file)
        fclose(spool->file);
    g_clear_error(&spool->failure);
}

void deferred_file_clear(struct deferred_file *spool)
{
    spool->size = 0;
}

bool deferred_file_check(const struct deferred_file *spool, GError **error)
{
    return !spool->failure ||
           FAIL(error, spool->failure->code, "cannot use a temporary file in %s: %s; set TMPDIR",
                g_get_tmp_dir(), spool->failure->message);
}

void deferred_text_init(struct deferred_text *text)
{
    *text = (struct deferred_text){.end = g_string_new(NULL)};
}

void deferred_text_finish(struct deferred_text *text)
{
    g_string_free(text->end, true);
    g_clear_pointer(&text->pieces, g_array_unref);
}

static void open_file(struct deferred_file *spool)
{
    const int descriptor = temporary_file_create(&spool->failure);
    if (descriptor < 0)
        return;
    if ((spool->file = fdopen(descriptor, "w+b"))) {
        setbuf(spool->file, NULL);
    } else {
        error_set_cause_from_errno(&spool->failure);
        close(descriptor);
    }
}

/* False after any failure, also an earlier one. */
static bool seek(struct deferred_file *spool, uint64_t offset)
{
    if (!spool->failure && !spool->file)
        open_file(spool);
    if (!spool->failure && fseeko(spool->file, (off_t)offset, SEEK_SET) != 0)
        error_set_cause_from_errno(&spool->failure);
    return !spool->failure;
}

void deferred_text_put_aside(struct deferred_file *spool, struct deferred_text *text)
{
    const struct deferred_piece piece = {spool->size, text->end->len};
    if (seek(spool, piece.start) &&
        fwrite(text->end->str, 1, piece.size, spool->file) != piece.size)
        error_set_cause_from_errno(&spool->failure);
    if (!text->pieces)
        text->pieces = g_array_new(false, false, sizeof piece);
    g_array_append_val(text->pieces, piece);
    spool->size += piece.size;
    g_string_truncate(text->end, 0);
}

static void write_piece(struct deferred_file *spool, struct deferred_piece piece,
                        struct writer *writer)
{
    seek(spool, piece.start);
    while (piece.size && !spool->failure && !writer->failure) {
        const size_t size = MIN(piece.size, WRITER_PIECE_SIZE);
        if (fread(text_reserve(writer->text, size), 1, size, spool->file) == size)
            text_commit(writer->text, size);
        else if (ferror(spool->file))
            error_set_cause_from_errno(&spool->failure);
        else
            error_set(&spool->failure, EIO, "%s", g_strerror(EIO));
        piece.size -= size;
        writer_advance(writer);
    }
}

void deferred_text_write(struct deferred_file *spool, const struct deferred_text *text,
                         size_t skipped, struct writer *writer)
{
    for (unsigned i = 0; text->pieces && i < text->pieces->len; i++, skipped = 0) {
        const struct deferred_piece *piece = &g_array_index(text->pieces, struct deferred_piece, i);
        write_piece(spool, (struct deferred_piece){piece->start + skipped, piece->size - skipped},
                    writer);
    }
    for (size_t at = skipped; at < text->end->len; at += WRITER_PIECE_SIZE) {
        text_add_bytes(writer->text, text->end->str + at,
                       MIN(WRITER_PIECE_SIZE, text->end->len - at));
        writer_advance(writer);
    }
}
