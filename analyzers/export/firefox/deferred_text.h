/* Texts that wait for their place in an output. Each keeps its end in memory, and once it is long,
 * the rest in an unlinked file in TMPDIR that they share. */
#ifndef ANALYZERS_EXPORT_FIREFOX_DEFERRED_TEXT_H
#define ANALYZERS_EXPORT_FIREFOX_DEFERRED_TEXT_H

#include "analyzers/text/writer.h"

enum {
    SPOOL_MEMORY_LIMIT = 4 << 20 /* bytes of one text */
};

/* All zero is empty. The first failure is kept, so callers need only check now and then. */
struct spool {
    FILE *file;
    uint64_t size;
    int failure; /* an errno value */
};

struct waiting_text {
    GString *end;   /* to append to */
    GArray *pieces; /* where the rest is in the spool; NULL while there is none */
};

void spool_finish(struct spool *spool);
/* Uses its room again, once none of its texts is needed. */
void spool_clear(struct spool *spool);
bool spool_check(const struct spool *spool, GError **error);

void waiting_text_init(struct waiting_text *text);
void waiting_text_finish(struct waiting_text *text);

void spool_put_aside(struct spool *spool, struct waiting_text *text);
/* Copies all of a text but its first `skipped` bytes, which it must have. */
void spool_write(struct spool *spool, const struct waiting_text *text, size_t skipped,
                 struct writer *writer);

/* Call before each record, and the text's `end` stays short. */
static inline GString *spool_advance(struct spool *spool, struct waiting_text *text)
{
    if (G_UNLIKELY(text->end->len >= SPOOL_MEMORY_LIMIT))
        spool_put_aside(spool, text);
    return text->end;
}

#endif
