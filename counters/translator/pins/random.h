/* The pins `random` and `hashes`. */
#ifndef TRANSLATOR_PINS_RANDOM_H
#define TRANSLATOR_PINS_RANDOM_H

#include "counters/translator/counting/frames.h"

/* The next number of the thread's own sequence. A new thread or process starts its sequence from
 * one of its parent's, so none depends on when the others run. */
uint64_t random_draw(struct thread *thread);
void random_fill(struct thread *thread, uint64_t address, uint64_t size);

/* Notes where a module that is mapped at `start` has CPython's hash secret. */
void random_note_module(const struct module *module, uint64_t start);
/* Takes one of the program's environment variables. */
void random_note_setting(const char *setting);

/* Replaces the bytes that a successful call has given. The caller does not hold the lock. */
void random_after_call(struct thread *thread, const struct system_call *call, uint64_t size);

#endif
