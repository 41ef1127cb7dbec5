/* The critical sections of restartable sequences. The kernel restarts one that it preempts, but
 * would not know it in translated code. So a process's threads take turns in them, which makes each
 * as atomic as a restart would, and a signal goes to the abort handler.
 *
 * Most descriptors are constants of the code just before their section. Any other is learnt from
 * the thread's rseq area, when the section's first run brings the thread to the dispatcher. */
#ifndef TRANSLATOR_CODE_CRITICAL_SECTIONS_H
#define TRANSLATOR_CODE_CRITICAL_SECTIONS_H

#include "counters/translator/code/mappings.h"
#include "counters/translator/x86/instruction.h"

struct critical_section {
    struct exact_link link; /* the key is its start */
    uint64_t end;
    uint64_t abort;
    const struct critical_section *older; /* of those that were learnt */
    struct instruction commit;            /* its last */
    uint8_t bytes[];                      /* of its code, which a JIT may replace */
};

/* For these five the caller holds the lock. */

/* Takes the constant of an instruction that ends at `after`. It may point to a struct rseq_cs. */
void critical_sections_note(uint64_t operand, uint64_t after);
/* Reading what a constant points to could wait for a userfaultfd that the program serves. */
void critical_sections_ignore_constants(void);
/* Takes a descriptor that a thread has set. True if that has retired translations. */
bool critical_sections_learn(uint64_t descriptor);
/* Where a thread goes that was about to go to an address in such a retired translation. */
uint64_t critical_sections_abort_first_run(uint64_t address);
/* The section that code is in if it comes to an address from within `current`, or from NULL. */
const struct critical_section *critical_sections_find(const struct critical_section *current,
                                                      uint64_t address);

/* The descriptor that the thread has set, or 0. The kernel clears it when the thread sleeps. */
uint64_t critical_sections_read_descriptor(const struct thread *thread);

/* Leaves the thread's section, if it is in one, and enters another unless that is NULL. Entering
 * may wait, and so the caller must not hold the lock for it. */
void critical_sections_move(struct thread *thread, const struct critical_section *section);
/* The same at the end of a block. A commit to shared memory makes the profile invalid. */
void critical_sections_cross(struct thread *thread, uint64_t block_end,
                             const struct critical_section *section);
/* Leaves it, and returns where a thread that was about to go to an address goes instead. */
uint64_t critical_sections_abort(struct thread *thread, uint64_t address);
/* Returns once any section that had begun has ended. */
void critical_sections_await(struct thread *thread);
/* In a forked child. */
void critical_sections_forget_threads(void);

#endif
