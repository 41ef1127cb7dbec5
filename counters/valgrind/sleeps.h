/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps timed waits working under pinned clocks. */
#ifndef MMREC_VALGRIND_SLEEPS_H
#define MMREC_VALGRIND_SLEEPS_H

#include "counters/valgrind/core.h"

/* Runs as the last thing before a system call, while its registers can still be changed. */
void waits_before_call(void);

void waits_after_call(ThreadId thread, SysRes result);

/* For every signal, whose handler may come before the call's end. */
void waits_interrupt(ThreadId thread);

#endif
