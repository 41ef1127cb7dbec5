/* What the compiler is to make of a function. */
#ifndef TESTS_HOOKS_MARKS_H
#define TESTS_HOOKS_MARKS_H

#define CALLED static __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
#define UNHOOKED static __attribute__((noinline, no_instrument_function))

#endif
