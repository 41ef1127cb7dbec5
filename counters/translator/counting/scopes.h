/* Serves the calls of libmmrec's macros; see counters/exact/requests.h. The caller holds the lock.
 */
#ifndef TRANSLATOR_COUNTING_SCOPES_H
#define TRANSLATOR_COUNTING_SCOPES_H

#include "counters/translator/counting/frames.h"

/* Answers the request that the thread's rax points to. */
void scopes_answer_request(struct thread *thread);

bool scopes_is_served(uint64_t address);
/* Does what the function at an address would, and sets its result. The caller makes it return. */
void scopes_serve(struct thread *thread, uint64_t address);

void scopes_forget_code(uint64_t start, uint64_t end);
/* In a forked child, whose profile has no labels yet. */
void scopes_forget_labels(void);

#endif
