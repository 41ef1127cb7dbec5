/* The bytes of a file or a pipe, inflated if they are gzip. */
#include "decoder/model/gzip_stream.h"

#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    STORED_CHUNK_SIZE = 64 * 1024,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    /* Profiles shrink to a tenth or so, and nothing to less than a thousandth. */
    EXPANSION_LIMIT = 256,
    FREE_EXPANSION = 256 << 20,
};

struct gzip_stream {
    int descriptor;
    const char *name;
    z_stream stream; /* its two buffers serve plain bytes too */
    uint64_t taken;
    uint64_t given;
    bool is_gzip;
    bool is_within_member;
    bool has_ended;
    uint8_t stored[STORED_CHUNK_SIZE];
};

bool gzip_stream_is_gzip(const uint8_t *head, size_t size)
{
    return size >= 2 && head[0] == 0x1F && head[1] == 0x8B;
}

struct gzip_stream *gzip_stream_create(int descriptor, const char *name)
{
    struct gzip_stream *gzip_stream = g_new0(struct gzip_stream, 1);
    gzip_stream->descriptor = descriptor;
    gzip_stream->name = name;
    return gzip_stream;
}

void gzip_stream_destroy(struct gzip_stream *gzip_stream)
{
    inflateEnd(&gzip_stream->stream);
    close(gzip_stream->descriptor);
    g_free(gzip_stream);
}

static bool refill(struct gzip_stream *gzip_stream, GError **error)
{
    size_t size = 0;
    while (!gzip_stream->has_ended && size < sizeof gzip_stream->stored) {
        ssize_t got = read(gzip_stream->descriptor, gzip_stream->stored + size,
                           sizeof gzip_stream->stored - size);
        if (got < 0 && errno != EINTR)
            return FAIL_WITH_ERRNO(error, "read", gzip_stream->name);
        gzip_stream->has_ended = got == 0;
        size += (size_t)MAX(got, 0);
    }
    if (gzip_stream->taken == 0 && gzip_stream_is_gzip(gzip_stream->stored, size)) {
        gzip_stream->is_gzip = true;
        if (inflateInit2(&gzip_stream->stream, GZIP_WINDOW_BITS) != Z_OK)
            return FAIL(error, ENOMEM, "no memory to inflate %s", gzip_stream->name);
    }
    gzip_stream->taken += size;
    gzip_stream->stream.next_in = gzip_stream->stored;
    gzip_stream->stream.avail_in = (unsigned)size;
    return true;
}

static void pass_over(z_stream *stream, unsigned size)
{
    stream->next_in += size;
    stream->avail_in -= size;
}

static void copy_some(z_stream *stream)
{
    const unsigned size = MIN(stream->avail_in, stream->avail_out);
    memcpy(stream->next_out, stream->next_in, size);
    stream->next_out += size;
    stream->avail_out -= size;
    pass_over(stream, size);
}

/* Members follow one another. As gzip has it, anything else after one ends the data. */
static bool inflate_some(struct gzip_stream *gzip_stream, GError **error)
{
    z_stream *stream = &gzip_stream->stream;
    if (!gzip_stream->is_within_member && stream->avail_in && *stream->next_in != 0x1F) {
        gzip_stream->has_ended = true;
        pass_over(stream, stream->avail_in);
    }
    gzip_stream->is_within_member |= stream->avail_in > 0;
    const int status = inflate(stream, Z_NO_FLUSH);
    if (status == Z_STREAM_END) {
        gzip_stream->is_within_member = false;
        inflateReset(stream);
    } else if (status == Z_MEM_ERROR) {
        return FAIL(error, ENOMEM, "no memory to inflate %s", gzip_stream->name);
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
        return FAIL(error, ERROR_DAMAGED, "%s has damaged gzip data; copy it again",
                    gzip_stream->name);
    }
    return true;
}

bool gzip_stream_read(struct gzip_stream *gzip_stream, uint8_t *buffer, size_t *size,
                      GError **error)
{
    z_stream *stream = &gzip_stream->stream;
    stream->next_out = buffer;
    stream->avail_out = (unsigned)MIN(*size, UINT_MAX);
    for (bool is_dry = false; stream->avail_out && !is_dry;) {
        if (!stream->avail_in && !refill(gzip_stream, error))
            return false;
        is_dry = !stream->avail_in;
        if (!gzip_stream->is_gzip)
            copy_some(stream);
        else if (!inflate_some(gzip_stream, error))
            return false;
    }
    *size = (size_t)(stream->next_out - buffer);
    gzip_stream->given += *size;
    return gzip_stream->given <= MAX(FREE_EXPANSION, EXPANSION_LIMIT * gzip_stream->taken) ||
           FAIL(error, EFBIG,
                "%s expands past the limit of %d MiB and %d times its size; if you trust it, "
                "gunzip it first",
                gzip_stream->name, FREE_EXPANSION >> 20, EXPANSION_LIMIT);
}

bool gzip_stream_is_cut_short(const struct gzip_stream *gzip_stream)
{
    return gzip_stream->is_within_member;
}
