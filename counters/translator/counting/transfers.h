/* The calls, jumps and returns that translated code leaves to the dispatcher: the first of each,
 * those of functions that -f selects, and those that break the nesting of calls.
 *
 * Each function returns the code to go on at, with nothing held. NULL means that `thread->target`
 * cannot run; the top frame is then between blocks. The caller holds the lock. */
#ifndef TRANSLATOR_COUNTING_TRANSFERS_H
#define TRANSLATOR_COUNTING_TRANSFERS_H

#include "counters/translator/code/blocks.h"
#include "counters/translator/counting/frames.h"

/* Counting leaves the hidden contexts when the dynamic linker jumps here. */
extern uint64_t program_entry;

/* For each EXIT_ of base/layout.h that has such a name. */
const uint8_t *transfers_call(struct thread *thread);
const uint8_t *transfers_tail_call(struct thread *thread);
const uint8_t *transfers_jump(struct thread *thread);
/* `popped` bytes of arguments follow the return address. */
const uint8_t *transfers_return(struct thread *thread, uint64_t popped);

/* Whether the direct jump of an exit is a tail call, or else stays in its region. */
bool transfers_is_tail_call(const struct thread *thread, const struct exit *exit, uint64_t target);

/* Goes on at an address in the top frame. */
const uint8_t *transfers_resume(struct thread *thread, uint64_t address);
/* Begins a thread's first frame. */
const uint8_t *transfers_start(struct thread *thread, uint64_t address);
/* Reports that the thread stands at the program's entry point, or is counted as if it did. */
void transfers_reach_entry(struct thread *thread);

/* The handler's frame is on the stack. */
const uint8_t *transfers_enter_handler(struct thread *thread, uint64_t handler,
                                       uint64_t interrupted);
/* Pops the frames of the handler that calls rt_sigreturn. Returns what it had interrupted, or 0. */
uint64_t transfers_leave_handler(struct thread *thread);
/* Goes on at the address in a handler's context, which the handler may have changed. */
const uint8_t *transfers_continue(struct thread *thread, uint64_t address, uint64_t interrupted);

#endif
