/* This process's buffer, and the switch that ends all of the object's system calls. All functions
 * are async-signal-safe, and none waits for mmrec. */
#ifndef MMREC_TIMERS_SAMPLE_BUFFER_H
#define MMREC_TIMERS_SAMPLE_BUFFER_H

#include "recorder/timers/protocol.h"

/* Reads the settings and greets mmrec. If that fails, sample_buffer_enter() never succeeds. */
bool sample_buffer_open(char **environment);
uint64_t sample_buffer_period(void);

/* Brackets whatever makes system calls. Entering fails in a child that fork() did not make, such as
 * vfork()'s, and without any system call after sample_buffer_silence(). */
bool sample_buffer_enter(void);
void sample_buffer_leave(void);
/* Makes sample_buffer_enter() fail from now on, also in children, and perhaps in their programs. */
void sample_buffer_silence(bool is_past_exec);
/* After sample_buffer_silence(), once: gives the buffer's address space back. */
void sample_buffer_shrink(void);
/* Whether a thread is between sample_buffer_enter() and sample_buffer_leave(). */
bool sample_buffer_is_busy(void);
/* In the child of a fork: drops the parent's buffer. Returns false if silenced. */
bool sample_buffer_fork(void);

/* The rest need sample_buffer_enter(). */

/* The child of a fork greets mmrec only here, since most call exec first. NULL if mmrec is out of
 * reach, and while an interrupted call is greeting it. */
struct timer_buffer *sample_buffer_get(void);
/* Whether mmrec was out of reach. */
bool sample_buffer_has_failed(void);
uint32_t sample_buffer_process(void);
/* A record with its sequence, time, kind and thread, or NULL if there is no free slot. */
struct timer_record *sample_buffer_claim(enum timer_record_kind kind, uint32_t thread);
void sample_buffer_publish(struct timer_record *record);
void sample_buffer_note_gap(enum timer_gap gap);
/* Sends the mapping that holds the address, unless it was there when the program started. */
void sample_buffer_send_mapping(uintptr_t address);

#endif
