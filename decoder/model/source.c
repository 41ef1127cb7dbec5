/* The bytes of one input, readable at any offset. */
#include "decoder/model/source.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "decoder/base/temporary.h"
#include "decoder/model/bundle.h"
#include "decoder/model/gzip_stream.h"
#include "recorder/offline/salvage.h"

enum {
    SPOOL_CHUNK_SIZE = 128 * 1024,
    ALWAYS_COPIED = 1 << 20,
    RESERVE_DIVISOR = 20,
    MOST_RESERVE = 64 << 20,
};

static bool fail_to_spool(const struct source *source, GError **error)
{
    int code = errno;
    return FAIL(error, code, "cannot copy %s to a temporary file in %s: %s; set TMPDIR",
                source->name, g_get_tmp_dir(), g_strerror(code));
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
    struct statvfs disk;
    if (fstatvfs(descriptor, &disk) != 0 || !disk.f_frsize)
        return true;
    errno = ENOSPC;
    return disk.f_bavail >= MIN(disk.f_blocks / RESERVE_DIVISOR, MOST_RESERVE / disk.f_frsize);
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
        if ((source->size >= ALWAYS_COPIED && !leaves_reserve(source->descriptor)) ||
            !write_fully(source->descriptor, chunk, size))
            return fail_to_spool(source, error);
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
    source->descriptor = temporary_file_create();
    bool copied = source->descriptor < 0 ? fail_to_spool(source, error)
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
