/* The pin `clocks`: time that moves only with what the program does. The caller does not hold the
 * lock. */
#ifndef TRANSLATOR_PINS_CLOCKS_H
#define TRANSLATOR_PINS_CLOCKS_H

#include "counters/translator/counting/frames.h"

/* Makes any system call, with the times that it takes and gives translated. */
long clocks_forward(struct thread *thread, struct system_call *call);

/* What rdtsc gives. */
uint64_t clocks_read_ticks(struct thread *thread);

#endif
