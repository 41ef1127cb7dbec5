/* Makes one clean file of a profile and its side file, and leaves both as they are. */
#include "analyzers/edit/edit.h"
#include "analyzers/text.h"
#include "decoder/source.h"

struct recovery {
    struct writer *writer;
    bool is_copied;
};

static bool copy_with_overlay(void *context, struct profile *profile, GError **error)
{
    struct recovery *recovery = context;
    struct writer *writer = recovery->writer;
    struct source *source = profile->source;
    struct batch batch;
    if (!source->overlay.size)
        return true;
    /* Only so that the visit knows whether there are events. */
    profile_rewind(profile, FORWARD);
    while (!profile->has_events && profile_read(profile, &batch))
        continue;
    for (uint64_t offset = 0; offset < source->size && !writer->failure;) {
        size_t size = (size_t)MIN(WRITER_PIECE_SIZE, source->size - offset);
        if (!source_read(source, offset, text_reserve(writer->text, size), size, error))
            return false;
        text_commit(writer->text, size);
        writer_advance(writer);
        offset += size;
    }
    recovery->is_copied = true;
    return true;
}

bool edit_recover(struct inputs *inputs, struct writer *writer, GError **error)
{
    struct recovery recovery = {.writer = writer};
    if (inputs->files->len == 1 && !inputs_visit(inputs, copy_with_overlay, &recovery, error))
        return false;
    return recovery.is_copied || edit_write(inputs, &(struct edit){0}, writer, error);
}
