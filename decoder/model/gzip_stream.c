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

struct inflow {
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

bool inflow_is_gzip(const uint8_t *head, size_t size)
{
    return size >= 2 && head[0] == 0x1F && head[1] == 0x8B;
}

struct inflow *inflow_create(int descriptor, const char *name)
{
    struct inflow *inflow = g_new0(struct inflow, 1);
    inflow->descriptor = descriptor;
    inflow->name = name;
    return inflow;
}

void inflow_destroy(struct inflow *inflow)
{
    inflateEnd(&inflow->stream);
    close(inflow->descriptor);
    g_free(inflow);
}

static bool refill(struct inflow *inflow, GError **error)
{
    size_t size = 0;
    while (!inflow->has_ended && size < sizeof inflow->stored) {
        ssize_t got = read(inflow->descriptor, inflow->stored + size, sizeof inflow->stored - size);
        if (got < 0 && errno != EINTR)
            return FAIL_WITH_ERRNO(error, "read", inflow->name);
        inflow->has_ended = got == 0;
        size += (size_t)MAX(got, 0);
    }
    if (inflow->taken == 0 && inflow_is_gzip(inflow->stored, size)) {
        inflow->is_gzip = true;
        if (inflateInit2(&inflow->stream, GZIP_WINDOW_BITS) != Z_OK)
            return FAIL(error, ENOMEM, "no memory to inflate %s", inflow->name);
    }
    inflow->taken += size;
    inflow->stream.next_in = inflow->stored;
    inflow->stream.avail_in = (unsigned)size;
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
static bool inflate_some(struct inflow *inflow, GError **error)
{
    z_stream *stream = &inflow->stream;
    if (!inflow->is_within_member && stream->avail_in && *stream->next_in != 0x1F) {
        inflow->has_ended = true;
        pass_over(stream, stream->avail_in);
    }
    inflow->is_within_member |= stream->avail_in > 0;
    const int status = inflate(stream, Z_NO_FLUSH);
    if (status == Z_STREAM_END) {
        inflow->is_within_member = false;
        inflateReset(stream);
    } else if (status == Z_MEM_ERROR) {
        return FAIL(error, ENOMEM, "no memory to inflate %s", inflow->name);
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
        return FAIL(error, ERROR_DAMAGED, "%s has damaged gzip data; copy it again", inflow->name);
    }
    return true;
}

bool inflow_read(struct inflow *inflow, uint8_t *buffer, size_t *size, GError **error)
{
    z_stream *stream = &inflow->stream;
    stream->next_out = buffer;
    stream->avail_out = (unsigned)MIN(*size, UINT_MAX);
    for (bool is_dry = false; stream->avail_out && !is_dry;) {
        if (!stream->avail_in && !refill(inflow, error))
            return false;
        is_dry = !stream->avail_in;
        if (!inflow->is_gzip)
            copy_some(stream);
        else if (!inflate_some(inflow, error))
            return false;
    }
    *size = (size_t)(stream->next_out - buffer);
    inflow->given += *size;
    return inflow->given <= MAX(FREE_EXPANSION, EXPANSION_LIMIT * inflow->taken) ||
           FAIL(error, EFBIG,
                "%s expands past the limit of %d MiB and %d times its size; if you trust it, "
                "gunzip it first",
                inflow->name, FREE_EXPANSION >> 20, EXPANSION_LIMIT);
}

bool inflow_is_cut_short(const struct inflow *inflow)
{
    return inflow->is_within_member;
}
