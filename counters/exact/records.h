/* How the exact counter's translator reports to mmrec. The two are built together.
 *
 *     translator <-- struct exact_call, and answers --> channel <--> mmrec
 *     translator --- records, and the ledgers -------> memory  ---> mmrec
 *
 * Each process has a channel, a socket that lasts through exec. Each program that the process runs
 * has a memory file, which starts with struct exact_memory. mmrec keeps that file, so it has every
 * count however the process ends, and it learns of the end when the channel closes. */
#ifndef MMREC_EXACT_RECORDS_H
#define MMREC_EXACT_RECORDS_H

#include <stdint.h>

#define EXACT_TOOL_NAME "mmrec-exact"

/* Raise it with any change that moves a count, so that the gate refuses older baselines. */
#define EXACT_RULES_VERSION "2"

/* Where the translator maps the memory file. The ledgers hold addresses from here on. */
#define EXACT_MEMORY_ADDRESS 0x7ef400000000ULL
#define EXACT_LARGEST_MEMORY (16ULL << 30)

enum {
    EXACT_RING_SIZE = 1 << 19,
    EXACT_LONGEST_TEXT = 1 << 18,
    EXACT_FIELD_SEPARATOR = 0x1E,
};

/* mmrec runs `mmrec-exact CHANNEL SETTINGS PATH ARGUMENT...`, where SETTINGS has these bits. */
enum exact_setting {
    EXACT_PIN_BINDING = 1 << 0,
    EXACT_PIN_CLOCKS = 1 << 1,
    EXACT_PIN_HASHES = 1 << 2,
    EXACT_PIN_JOINS = 1 << 3,
    EXACT_PIN_LOOKUPS = 1 << 4,
    EXACT_PIN_RANDOM = 1 << 5,
    EXACT_PIN_STACK = 1 << 6,
    EXACT_PIN_ALL = (1 << 7) - 1,
    EXACT_NATIVE_CPU = 1 << 7,
    EXACT_NO_STACKS = 1 << 8,
};

struct exact_memory {
    _Alignas(64) _Atomic uint64_t written; /* bytes of records, by the translator */
    _Atomic uint64_t used;                 /* bytes of the file */
    _Alignas(64) _Atomic uint64_t read;    /* bytes of records, by mmrec */
    _Alignas(64) uint8_t ring[EXACT_RING_SIZE];
};

/* The channel. mmrec reads the ring before it answers a call. */

enum exact_call_type {
    EXACT_CALL_NUDGE, /* has no answer */
    EXACT_CALL_WAIT,  /* is answered with a byte */
    /* A new program starts. The answer is a byte with its memory file. */
    EXACT_CALL_HELLO,
    /* The answer is a byte with a child's channel and memory file. The child inherits the code. */
    EXACT_CALL_FORK,
    /* The answer is a byte with a channel, for a child of vfork that is about to exec. */
    EXACT_CALL_SPAWN,
    /* Comes with a file that is mapped as code. The answer is a struct exact_module, and then its
     * functions. */
    EXACT_CALL_MODULE,
};

struct exact_call {
    uint32_t type;
    uint32_t is_interpreter; /* the module is the dynamic linker */
    uint64_t offset;         /* of the module's mapping */
};

/* Code that is in no file has one of these in place of a module's number. */
enum {
    EXACT_ANONYMOUS,
    EXACT_VDSO,
    EXACT_FIRST_MODULE,
};

struct exact_module {
    uint32_t number;
    uint32_t is_perl;
    uint64_t function_count;
    int64_t hash_secret; /* from the mapping's start to CPython's _Py_HashSecret, or 0 */
};

enum exact_function_flag {
    EXACT_FUNCTION_NAMED = 1 << 0,
    EXACT_FUNCTION_COLD = 1 << 1,       /* a part of the function at `owner` */
    EXACT_FUNCTION_POLLS_JOIN = 1 << 2, /* pthread_tryjoin_np */
    EXACT_FUNCTION_OWN = 1 << 3,        /* a constructor or destructor of libmmrec */
};

/* A module's functions are sorted by offset, and do not overlap. */
struct exact_function {
    uint32_t offset; /* in the file */
    uint32_t size;
    uint32_t label : 28; /* if -f selects it, or else 0 */
    uint32_t flags : 4;
    uint32_t owner;
    uint64_t name; /* a hash, which the functions that are one row of a summary share */
};

/* The ring. A record is a header, the struct that its type names, and then any text. Its size is
 * rounded up to a multiple of 8. */

enum exact_type {
    /* With struct exact_event. A program's first record is EXACT_PROGRAM. */
    EXACT_PROGRAM, /* value: the pid. Text: the processor, the path and the arguments, each ended */
    EXACT_FORKED,  /* value: the pid */
    EXACT_LABEL,   /* the text is the next label, counting from 1 */

    EXACT_THREAD_START, /* label: the system's id; value: the address of its struct exact_thread */
    EXACT_LEDGER,      /* value: the address of a new struct exact_ledger; label: 1 if later threads
                          share it */
    EXACT_THREAD_NAME, /* the text; label: 1 if it is only the kernel's name */
    EXACT_THREAD_END,
    EXACT_ENTRY, /* the dynamic linker has handed over to the program */

    EXACT_SCOPE,         /* value: a serial number. A label of 0 means the text. */
    EXACT_SCOPE_LEFT,    /* value: that number */
    EXACT_FUNCTION,      /* value: the depth of its frame */
    EXACT_FUNCTION_LEFT, /* value: that depth */
    EXACT_INSTANT,
    EXACT_VALUE,
    EXACT_COUNT,
    EXACT_LOST,

    EXACT_INVALID,    /* the text says why, as a clause about the program */
    EXACT_INCOMPLETE, /* likewise */
    EXACT_INPUT,      /* value: an enum exact_input that the program has read for the first time */
    EXACT_TIMER,      /* the program set a kernel timer, and the pinned clocks now run */

    EXACT_EXEC,        /* value: the pid; label: 1 if it will run natively; text: the path */
    EXACT_EXEC_FAILED, /* value: the pid */
    EXACT_EXIT,        /* value: the status */
    EXACT_KILLED,      /* value: the signal */

    /* The code map, with the structs of counters/exact/ledger.h. */
    EXACT_REGION,
    EXACT_BLOCK, /* text: the length of each instruction */
    EXACT_SLOT,
};

/* What may differ between two runs, since it is not pinned. */
enum exact_input {
    EXACT_INPUT_CLOCKS,
    EXACT_INPUT_RANDOM,
    EXACT_INPUT_THREADS,
    EXACT_INPUT_COUNT,
};

struct exact_header {
    uint32_t type;
    uint32_t size; /* of what follows, before rounding */
};

struct exact_event {
    uint32_t thread; /* the translator's number for it, which a later thread may have too */
    uint32_t label;
    uint64_t now; /* the thread's count of instructions */
    uint64_t value;
};

#endif
