/* The translator's descriptors, which the program must neither see nor close. The caller does not
 * hold the lock. */
#ifndef TRANSLATOR_SYSTEM_DESCRIPTORS_H
#define TRANSLATOR_SYSTEM_DESCRIPTORS_H

#include "counters/translator/base/thread.h"

/* Makes a call that asks about one of them ask about a closed descriptor. */
void descriptors_hide(const struct thread *thread, struct system_call *call);

/* Before close, and before dup2 or dup3 onto a descriptor. */
void descriptors_forget(const struct thread *thread, uint64_t first, uint64_t last);
void descriptors_make_way(const struct thread *thread, uint64_t descriptor);

/* close_range and getdents64. */
long descriptors_close_range(const struct thread *thread, const struct system_call *call);
long descriptors_list_folder(const struct thread *thread, const struct system_call *call);

#endif
