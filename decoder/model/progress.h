/* How far reading has got, for a program that wants to show it. */
#ifndef DECODER_MODEL_PROGRESS_H
#define DECODER_MODEL_PROGRESS_H

#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

/* Any thread and any signal handler may read the counters. */
struct progress {
    atomic_uint passes;     /* over a set of inputs, this one included */
    _Atomic uint64_t total; /* bytes of this pass's files */
    _Atomic uint64_t done;
    /* Called before each write of output, which may be for the terminal that shows the progress. */
    void (*before_output)(FILE *file);
};

/* NULL, except in the mmprof command, which sets it before it reads. A process has one terminal,
 * however many sets of inputs it has, so this is no member of struct inputs. */
extern struct progress *watched_progress;

/* One file's part in a pass. */
struct progress_share {
    uint64_t size;
    uint64_t done;
};

/* A file whose size is not known ahead counts as one byte. */
uint64_t progress_size_of(const char *path);
void progress_begin_pass(uint64_t total);
/* `fraction` runs from 0 to 1, and may go back when a file is read again. */
void progress_reach(struct progress_share *share, double fraction);

#endif
