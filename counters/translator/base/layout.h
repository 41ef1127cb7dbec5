/* Addresses and offsets that C, assembly and generated code share. base/thread.h checks them.
 *
 *     ... the program's stack ... its mappings, downward | code | stubs | translator | heaps ...
 *                                                        ZONE
 *
 * Libraries lie just below the code, so that their RIP-relative operands reach from there. */
#ifndef TRANSLATOR_BASE_LAYOUT_H
#define TRANSLATOR_BASE_LAYOUT_H

/* Mappings that do not fit above the stack go below its reserve. The kernel would put them right
 * under the stack, which then could not grow. */
#define LOWEST_MAPPING 0x100000000000
/* Both lie where the sanitizers' runtimes expect a program's mappings. */
#define GUEST_STACK_TOP 0x7e9000000000
#define ZONE 0x7ef000000000
#define ZONE_DETOURS (ZONE + 0x2C000000)
#define ZONE_STUBS (ZONE + 0x30000000)
#define ZONE_TRANSLATOR (ZONE + 0x40000000) /* as in meson.build */
#define ZONE_CHUNKS (ZONE + 0x50000000)
#define ZONE_MAPPINGS (ZONE + 0x80000000)
#define ZONE_HEAP (ZONE + 0x100000000)
#define ZONE_SPARSE (ZONE + 0x200000000)
#define ZONE_END (ZONE + 0x800000000)

#define THREAD_TOP 0
#define THREAD_LIMIT 24
#define THREAD_TARGET 32
#define THREAD_SPILL 40
#define THREAD_EXIT 56
#define THREAD_SITE 60
#define THREAD_JUMP_FLAGS 64
#define THREAD_HAS_SIGNAL 68
#define THREAD_CONTEXTS 72
#define THREAD_NEXT 80
#define THREAD_STACK 88
#define THREAD_SELF 96
#define THREAD_FLAGS 104
#define THREAD_LIVE 112
#define THREAD_REGISTERS 128

#define FRAME_SLOTS 0
#define FRAME_CONTEXT 8
#define FRAME_STACK 16
#define FRAME_GUEST 24
#define FRAME_CODE 32
#define FRAME_COST 40
#define FRAME_TOTAL 48
#define FRAME_SIZE 64

#define LINK_NEXT 0
#define LINK_OWNER 8
#define LINK_KEY 16
#define CONTEXT_ENTRY 24
#define CONTEXT_REGION 72
#define CONTEXT_SLOTS 80
#define CONTEXT_TOTAL 88
#define CONTEXT_COST 96
#define ENTRY_SHORTCUT 24

#define TABLE_BUCKETS 0
#define TABLE_MASK 8
#define TABLE_MULTIPLIER 0x61C88647

/* Why translated code has come to the dispatcher. A higher number is the offset of a struct exit.
 */
#define EXIT_CALL 0
#define EXIT_TAIL_CALL 1
#define EXIT_JUMP 2
#define EXIT_RETURN 3
#define EXIT_SIGNAL 4
#define EXIT_SIGNAL_RETURN 5
#define EXIT_FIRST_RECORD 8

/* Tail calls nest this deep, and then replace each other. An interpreter whose handlers jump to
 * each other through pointers would otherwise have a stack for each sequence of them. */
#define MOST_TAIL_CALLS 4
#define MOST_INDIRECT_TAIL_CALLS 2

#define TRAP_FLAG 0x100
#define ALIGNMENT_FLAG 0x40000

#ifdef __ASSEMBLER__
/* clang-format off */
#define LABEL(name) .globl name; .hidden name; name:
/* clang-format on */
#endif

#endif
