/* System calls and text. The translator has no libc: the program owns thread-local storage, the
 * vector registers and the signal handlers. */
#ifndef TRANSLATOR_BASE_KERNEL_H
#define TRANSLATOR_BASE_KERNEL_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

#define PAGE 4096ULL
#define HUGE_PAGE (2ULL << 20)

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) & -unit;
}

/* Bits of enum exact_setting. */
extern unsigned settings;

/* A call on the translator's own behalf. All return a negative errno for a failure. */
long kernel_call(long number, ...);
extern const char kernel_call_done[];

static inline bool kernel_has_failed(long result)
{
    return result < 0 && result > -4096;
}

/* The kernel's ERESTARTSYS: the call was not made, because a signal has to be delivered first. */
#define KERNEL_RESTART (-512)

struct system_call {
    long number;
    uint64_t arguments[6];
};

/* A call on the program's behalf. From its start to `kernel_forward_done`, the signal handler sends
 * the thread to `kernel_forward_refused`, which returns KERNEL_RESTART. */
long kernel_forward(const struct system_call *call);
extern const char kernel_forward_done[], kernel_forward_refused[];
/* The same, made whether or not a signal is pending. For calls that do not wait. */
long kernel_forward_now(const struct system_call *call);

/* rt_sigreturn: for any ucontext_t, and as a handler's return address. */
_Noreturn void kernel_restore_context(const void *context);
extern const char kernel_leave_handler[];

enum {
    DESCRIPTOR_PATH_SIZE = 32
};

/* Each writes at `to`, ends the string, and returns where it ends. */
char *text_append(char *to, const char *text);
char *text_append_number(char *to, uint64_t number, unsigned base);
/* The path in /proc of one of the calling thread's descriptors. */
char *text_append_descriptor(char to[static DESCRIPTOR_PATH_SIZE], int descriptor);
/* Reads decimal digits, and steps over one character after them. */
uint64_t text_take_number(const char **text);
/* What follows the prefix, or NULL if the text does not start with it. */
const char *text_after(const char *text, const char *prefix);
/* Whether the last part of a path is `name`. */
bool text_has_base_name(const char *path, const char *name);

#endif
