/* This process's buffer, and the switch that ends all of the object's system calls. All functions
 * are async-signal-safe, and none waits for mmrec. */
#ifndef MMREC_TIMERS_SAMPLE_BUFFER_H
#define MMREC_TIMERS_SAMPLE_BUFFER_H

#include "recorder/timers/protocol.h"

/* Reads the settings and greets mmrec. If that fails, channel_enter() never succeeds. */
bool channel_open(char **environment);
uint64_t channel_period(void);

/* Brackets whatever makes system calls. Entering fails in a child that fork() did not make, such as
 * vfork()'s, and without any system call after channel_silence(). */
bool channel_enter(void);
void channel_leave(void);
/* Makes channel_enter() fail from now on, also in children, and perhaps in their programs. */
void channel_silence(bool is_past_exec);
/* After channel_silence(), once: gives the buffer's address space back. */
void channel_shrink(void);
/* Whether a thread is between channel_enter() and channel_leave(). */
bool channel_is_busy(void);
/* In the child of a fork: drops the parent's buffer. Returns false if silenced. */
bool channel_fork(void);

/* The rest need channel_enter(). */

/* The child of a fork greets mmrec only here, since most call exec first. NULL if mmrec is out of
 * reach, and while an interrupted call is greeting it. */
struct timer_buffer *channel_buffer(void);
/* Whether mmrec was out of reach. */
bool channel_has_failed(void);
uint32_t channel_process(void);
/* A record with its sequence, time, kind and thread, or NULL if there is no free slot. */
struct timer_record *channel_claim(enum timer_record_kind kind, uint32_t thread);
void channel_publish(struct timer_record *record);
void channel_note_gap(enum timer_gap gap);
/* Sends the mapping that holds the address, unless it was there when the program started. */
void channel_send_mapping(uintptr_t address);

#endif
