/* A gzip_stream gives the bytes of a file or a pipe from first to last, inflated if they are gzip.
 * zlib's gzread() does the same, but cannot tell how much of a pipe it has taken, and so how far
 * the data has expanded. */
#include "decoder/model/source.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "decoder/base/error.h"
#include "decoder/base/temporary.h"
#include "decoder/model/model.h"
#include "recorder/offline/salvage.h"
#include "recorder/os/disk_reserve.h"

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

static bool gzip_stream_is_gzip(const uint8_t *head, size_t size)
{
    return size >= 2 && head[0] == 0x1F && head[1] == 0x8B;
}

/* Takes the descriptor over. The name is for messages, and must outlive it. */
static struct gzip_stream *gzip_stream_create(int descriptor, const char *name)
{
    struct gzip_stream *gzip_stream = g_new0(struct gzip_stream, 1);
    gzip_stream->descriptor = descriptor;
    gzip_stream->name = name;
    return gzip_stream;
}

static void gzip_stream_destroy(struct gzip_stream *gzip_stream)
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

/* Fills the buffer, as far as there are bytes, and leaves their number in *size. */
static bool gzip_stream_read(struct gzip_stream *gzip_stream, uint8_t *buffer, size_t *size,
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

/* After the last byte: whether the input ended inside a gzip member. */
static bool gzip_stream_is_cut_short(const struct gzip_stream *gzip_stream)
{
    return gzip_stream->is_within_member;
}

enum {
    SPOOL_CHUNK_SIZE = 128 * 1024,
    ALWAYS_COPIED = 1 << 20,
    RESERVE_DIVISOR = 20,
    MOST_RESERVE = 64 << 20,
};

static bool fail_to_spool(const struct source *source, int code, GError **error)
{
    return FAIL(error, code, "cannot copy %s to a temporary file in %s: %s; set TMPDIR",
                source->name, g_get_tmp_dir(), strerror(code));
}

static bool write_fully(int descriptor, const uint8_t *bytes, size_t size)
{
    while (size > 0) {
        ssize_t written = write(descriptor, bytes, size);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0) {
            bytes += written;
            size -= (size_t)written;
        }
    }
    return true;
}

/* An endless pipe must not take the last of a disk that other programs write to. */
static bool leaves_reserve(int descriptor)
{
    const uint64_t share = mmrec_disk_size(descriptor) / RESERVE_DIVISOR;
    return mmrec_disk_room(descriptor, MIN(share, MOST_RESERVE)) > 0;
}

static bool copy_stream(struct source *source, struct gzip_stream *gzip_stream, source_limit *limit,
                        GError **error)
{
    g_autofree uint8_t *chunk = g_malloc(SPOOL_CHUNK_SIZE);
    uint64_t most = 0;
    for (size_t size = SPOOL_CHUNK_SIZE; size == SPOOL_CHUNK_SIZE;) {
        if (source->size > most)
            return true;
        if (!gzip_stream_read(gzip_stream, chunk, &size, error))
            return false;
        if (source->size == 0)
            most = limit(chunk, size);
        if (source->size >= ALWAYS_COPIED && !leaves_reserve(source->descriptor))
            return fail_to_spool(source, ENOSPC, error);
        if (!write_fully(source->descriptor, chunk, size))
            return fail_to_spool(source, errno, error);
        source->size += size;
    }
    source->is_cut_short = gzip_stream_is_cut_short(gzip_stream);
    return true;
}

/* Replaces the descriptor by one for a plain copy. */
static bool spool(struct source *source, source_limit *limit, GError **error)
{
    struct gzip_stream *gzip_stream = gzip_stream_create(source->descriptor, source->name);
    source->size = 0;
    g_autoptr(GError) cause = NULL;
    source->descriptor = temporary_file_create(&cause);
    bool copied = source->descriptor < 0 ? fail_to_spool(source, cause->code, error)
                                         : copy_stream(source, gzip_stream, limit, error);
    gzip_stream_destroy(gzip_stream);
    return copied;
}

static bool prepare(struct source *source, source_limit *limit, GError **error)
{
    struct stat status;
    if (source->descriptor < 0 || fstat(source->descriptor, &status) != 0)
        return FAIL_WITH_ERRNO(error, "open", source->name);
    if (isatty(source->descriptor))
        return FAIL(error, ERROR_NOT_A_PROFILE, "%s is a terminal; pipe a profile in, or name one",
                    source->name);
    if (!S_ISREG(status.st_mode) || lseek(source->descriptor, 0, SEEK_CUR) != 0) {
        source->is_single_shot = true;
        return spool(source, limit, error);
    }
    source->size = (uint64_t)status.st_size;
    uint8_t head[2] = {0};
    if (source->size >= sizeof head && !source_read(source, 0, head, sizeof head, error))
        return false;
    return !gzip_stream_is_gzip(head, sizeof head) || spool(source, limit, error);
}

static void add_side_file(struct source *source, const char *path)
{
    int error = mmrec_salvage(path, source->descriptor, &source->overlay);
    if (!error)
        source->size = source->overlay.size;
    else if (error != -ENOENT && error != -EALREADY)
        source->side_problem = mmrec_salvage_explain(error);
    /* Its writer may have closed it just now. */
    struct stat status;
    if (error && fstat(source->descriptor, &status) == 0)
        source->size = (uint64_t)status.st_size;
}

struct source *source_open(const char *path, source_limit *limit, GError **error)
{
    bool is_standard_input = strcmp(path, STANDARD_INPUT_PATH) == 0;
    struct source *source = g_new0(struct source, 1);
    source->name = g_strdup(is_standard_input ? "standard input" : path);
    source->is_single_shot = is_standard_input;
    source->users = 1;
    source->descriptor = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                           : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (!prepare(source, limit, error)) {
        source_close(source);
        return NULL;
    }
    if (!source->is_single_shot)
        add_side_file(source, path);
    return source;
}

struct source *source_share(struct source *source)
{
    g_atomic_int_inc(&source->users);
    return source;
}

void source_close(struct source *source)
{
    if (!source || !g_atomic_int_dec_and_test(&source->users))
        return;
    if (source->bundle)
        source->bundle->destroy(source->bundle);
    if (source->descriptor >= 0)
        close(source->descriptor);
    mmrec_overlay_finish(&source->overlay);
    g_free(source->name);
    g_free(source);
}

bool source_read(struct source *source, uint64_t offset, void *buffer, size_t size, GError **error)
{
    if (source->overlay.size) {
        errno = -mmrec_overlay_read(&source->overlay, source->descriptor, buffer, size, offset);
        return !errno || FAIL_WITH_ERRNO(error, "read", source->name);
    }
    for (size_t done = 0; done < size;) {
        ssize_t got =
            pread(source->descriptor, (char *)buffer + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return FAIL(error, EIO, "%s shrank while it was read; try again", source->name);
        if (got < 0 && errno != EINTR)
            return FAIL_WITH_ERRNO(error, "read", source->name);
        if (got > 0)
            done += (size_t)got;
    }
    return true;
}

void source_skim(struct source *source)
{
    source->is_skimmed = true;
    posix_fadvise(source->descriptor, 0, 0, POSIX_FADV_RANDOM);
}

void source_expect(const struct source *source, uint64_t offset, size_t size)
{
    if (source->is_skimmed)
        posix_fadvise(source->descriptor, (off_t)offset, (off_t)size, POSIX_FADV_WILLNEED);
}
