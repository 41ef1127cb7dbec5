/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the tool stands on: Valgrind's core, the kernel, and the guest's memory and registers.
 * There is no libc here. Its headers serve for their constants and types alone. */
#ifndef MMREC_VALGRIND_CORE_H
#define MMREC_VALGRIND_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

#include <pub_tool_basics.h>

#include <libvex_guest_amd64.h>
#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_threadstate.h>
#include <pub_tool_tooliface.h>

#include "counters/exact/records.h"

#define LENGTH_OF(array) (sizeof(array) / sizeof *(array))
#define REGISTER(name) ((Int)offsetof(VexGuestAMD64State, guest_##name))

/* Valgrind's core defines the symbols below, but its installed headers leave them out. */
extern Bool VG_(clo_trace_children);
extern Int VG_(cl_exec_fd);
extern Int VG_(fd_soft_limit), VG_(fd_hard_limit);
extern const HChar *VG_(name_of_launcher);
extern struct vki_rlimit VG_(client_rlimit_data), VG_(client_rlimit_stack);
void VG_(vg_yield)(void);
Bool VG_(is_exiting)(ThreadId thread);
SysRes VG_(mk_SysRes_Error)(UWord error);
Int VG_(safe_fd)(Int descriptor);
SysRes VG_(am_mmap_anon_float_valgrind)(SizeT size);
Bool VG_(extend_stack)(ThreadId thread, Addr address);
void VG_(discard_translations)(Addr start, ULong length, const HChar *who);

/* A system call of the tool's own. Returns its result or a negative errno. */
#define KERNEL(name, ...) core_call_kernel(SYS_##name, (const UWord[6]){__VA_ARGS__})
Word core_call_kernel(UWord number, const UWord arguments[6]);

/* Memory of the tool's own, and a way to put a new mapping in its place. */
void *core_reserve(SizeT size);
bool core_map(void *memory, SizeT size, UWord flags, Int file);

ULong guest_register(ThreadId thread, Int offset);
void guest_set_register(ThreadId thread, Int offset, ULong value);

bool guest_can_read(Addr address, SizeT size);
bool guest_can_write(Addr address, SizeT size);

/* The length of a string of the guest's, up to EXACT_LONGEST_TEXT; -1 if it cannot be read. */
Word guest_string_length(Addr address);

#endif
