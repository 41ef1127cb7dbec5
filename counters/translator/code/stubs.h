/* The code of code/stubs.S, which all translated code shares. */
#ifndef TRANSLATOR_CODE_STUBS_H
#define TRANSLATOR_CODE_STUBS_H

#include <stdint.h>

/* Each is jumped to with the top frame in r10, and the program's r10 and r11 in the thread. */
extern const uint8_t stub_return[], stub_indirect_call[], stub_tail_call[], stub_indirect_tail[];
/* These go to the dispatcher, and keep the flags. */
extern const uint8_t stub_slow_call[], stub_slow_tail_call[], stub_slow_jump[];
/* The same for any values of r10 and r11, once the thread's `exit` is set. */
extern const uint8_t stub_exit[];

/* To be copied into a prologue: pushes a frame for the context in r11. */
extern const uint8_t stub_enter[], stub_enter_end[];

/* A thread that is interrupted in this range gets to a position in translated code, or to
 * stub_exit, within a few instructions. */
extern const uint8_t stubs_start[], stubs_end[];

/* Stands for the thread's `target`, until the pending signal is delivered. */
extern const uint8_t stub_await_signal[];

/* Loads the thread's registers, and goes to its `next`. */
_Noreturn void stub_resume(void);

/* Called on the thread's own stack, with its registers stored. The top layer defines it. */
struct thread;
void dispatch(struct thread *thread);

#endif
