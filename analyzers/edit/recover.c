/* Makes one clean file of a profile and its side file, and leaves both as they are. */
#include "analyzers/edit/edit.h"
#include "decoder/model/source.h"

struct recovery {
    struct writer *writer;
    bool is_copied;
};

static bool copy_with_overlay(void *context, struct profile *profile, GError **error)
{
    struct recovery *recovery = context;
    struct source *source = profile->source;
    struct batch batch;
    if (!source->overlay.size)
        return true;
    /* Only so that the visit knows whether there are events. */
    profile_rewind(profile, FORWARD);
    while (!profile->has_events && profile_read(profile, &batch))
        continue;
    recovery->is_copied = true;
    return writer_add_source(recovery->writer, source, 0, source->size, error);
}

bool edit_recover(struct inputs *inputs, struct writer *writer, GError **error)
{
    struct recovery recovery = {.writer = writer};
    if (inputs->files->len == 1 && !inputs_visit(inputs, copy_with_overlay, &recovery, error))
        return false;
    return recovery.is_copied || edit_write(inputs, &(struct edit){0}, writer, error);
}
