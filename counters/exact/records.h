/* How the exact counter's Valgrind tool reports to mmrec. The two are built together.
 *
 * Every process of a run inherits one socket, the hub, which also takes Valgrind's log. A program
 * that starts, or a child that is forked, sends a zero byte there and gets two descriptors back:
 *
 *     tool --- records ---> memory (struct exact_memory) ---> mmrec
 *     tool <-- enum exact_call, and answers --> channel <---> mmrec
 *
 * mmrec keeps the memory mapped, so it has every record however the process ends, and it learns of
 * the end when the channel closes. */
#ifndef MMREC_EXACT_RECORDS_H
#define MMREC_EXACT_RECORDS_H

#include <stdint.h>

#define EXACT_ARGUMENT_SEPARATOR "\x1f" /* in the text of EXACT_COMMAND */
#define EXACT_TOOL_NAME "mmrec-exact"

/* Raise it with any change that moves a count, so that the gate refuses older baselines. */
#define EXACT_RULES_VERSION "1"

enum {
    EXACT_MOST_THREADS = 1024, /* alive at once */
    EXACT_RING_SIZE = 1 << 16, /* records */
    EXACT_LONGEST_TEXT = 1 << 20,
    EXACT_FIELD_SEPARATOR = 0x1E,
};

/* Bits of the tool's --pin option. */
enum exact_pin {
    EXACT_PIN_BINDING = 1 << 0,
    EXACT_PIN_CLOCKS = 1 << 1,
    EXACT_PIN_HASHES = 1 << 2,
    EXACT_PIN_JOINS = 1 << 3,
    EXACT_PIN_LOOKUPS = 1 << 4,
    EXACT_PIN_RANDOM = 1 << 5,
    EXACT_PIN_STACK = 1 << 6,
    EXACT_PIN_ALL = (1 << 7) - 1,
};

/* "The text" and "the number" are what the records just before have spelt. A label of 0 means the
 * text. An operand that is not described is the thread's count of instructions. */
enum exact_type {
    EXACT_TEXT,   /* operand: up to 8 more bytes of the text; label: how many */
    EXACT_NUMBER, /* operand: the number */
    EXACT_LABEL,  /* the text is the next label, counting from 1 */

    /* A process's first records are of the next four types. */
    EXACT_COMMAND, /* the text */
    EXACT_CPU,     /* the text */
    EXACT_VERSION, /* the text */
    EXACT_PROGRAM, /* the text; operand: the pid; label: 1 in a forked child */

    EXACT_THREAD_START, /* operand: the system's id for it */
    EXACT_THREAD_NAME,  /* the text */
    EXACT_THREAD_END,
    EXACT_ENTRY, /* the dynamic linker has handed over to the program */

    EXACT_SCOPE,    /* begins, with a label */
    EXACT_FUNCTION, /* begins; label: from struct exact_function */
    EXACT_END,      /* of the thread's innermost scope or function */
    EXACT_CUT,      /* the same, for one that the program never ended */
    EXACT_INSTANT,
    EXACT_VALUE, /* the number */
    EXACT_COUNT, /* operand: the amount */
    EXACT_LOST,

    EXACT_SELECT,              /* the text names a file; see EXACT_CALL_WAIT */
    EXACT_UNKNOWN_INSTRUCTION, /* the text gives its bytes and place */
    EXACT_STACK_SWITCH,        /* ended functions that may not have returned */
    EXACT_TIMER,               /* the program set a kernel timer, and the clocks now run */
    EXACT_INEXACT_ARITHMETIC,  /* it computed in a way that Valgrind only approximates */

    EXACT_EXEC, /* of the file that the text names */
    EXACT_EXEC_FAILED,
    EXACT_EXIT,   /* operand: the status */
    EXACT_KILLED, /* operand: the signal */
};

struct exact_record {
    uint16_t type;
    uint16_t thread; /* Valgrind's number for it, which a later thread may have too */
    uint32_t label;
    uint64_t operand;
};

struct exact_memory {
    _Alignas(64) _Atomic uint64_t written; /* records, by the tool */
    _Alignas(64) _Atomic uint64_t read;    /* records, by mmrec */
    /* Each thread's count when it last paused, which is at most a few million behind. */
    _Alignas(64) _Atomic uint64_t instructions[EXACT_MOST_THREADS + 1];
    struct exact_record ring[EXACT_RING_SIZE];
};

/* One byte on the channel. Either call makes mmrec read the records. */
enum exact_call {
    EXACT_CALL_NUDGE,
    /* mmrec then answers with a uint64_t and as many struct exact_function, sorted by offset: the
     * functions of the file if the last record was EXACT_SELECT, or else none. */
    EXACT_CALL_WAIT,
};

/* As a label: the function is not recorded, but switches stacks. */
#define EXACT_SWITCHES_STACKS UINT32_MAX
/* As EXACT_SWITCHES_STACKS, and the open functions may go on at another address or on another
 * thread. */
#define EXACT_MOVES_STACKS (UINT32_MAX - 1)

struct exact_function {
    uint64_t offset; /* in the file */
    uint64_t label;
};

#endif
