/* Texts that wait for their place in an output. A deferred_text keeps its end in memory. The rest
 * of a long text goes to a deferred_file, an unlinked file in TMPDIR that several texts share. */
#ifndef ANALYZERS_EXPORT_FIREFOX_DEFERRED_TEXT_H
#define ANALYZERS_EXPORT_FIREFOX_DEFERRED_TEXT_H

#include "analyzers/text/writer.h"

enum {
    DEFERRED_MEMORY_LIMIT = 4 << 20 /* bytes of one text */
};

/* All zero is empty. The first failure is kept, so callers need only check now and then. */
struct deferred_file {
    FILE *file;
    uint64_t size;
    GError *failure; /* a cause */
};

struct deferred_text {
    GString *end;   /* to append to */
    GArray *pieces; /* where the rest is in the spool; NULL while there is none */
};

void deferred_file_finish(struct deferred_file *spool);
/* Reuses the file's room. Call once none of the texts in the file is needed. */
void deferred_file_clear(struct deferred_file *spool);
bool deferred_file_check(const struct deferred_file *spool, GError **error);

void deferred_text_init(struct deferred_text *text);
void deferred_text_finish(struct deferred_text *text);

void deferred_text_put_aside(struct deferred_file *spool, struct deferred_text *text);
/* Copies all of a text but its first `skipped` bytes. The text must have that many. */
void deferred_text_write(struct deferred_file *spool, const struct deferred_text *text,
                         size_t skipped, struct writer *writer);

/* Call before each record, and the text's `end` stays short. */
static inline GString *deferred_text_advance(struct deferred_file *spool,
                                             struct deferred_text *text)
{
    if (G_UNLIKELY(text->end->len >= DEFERRED_MEMORY_LIMIT))
        deferred_text_put_aside(spool, text);
    return text->end;
}

#endif
