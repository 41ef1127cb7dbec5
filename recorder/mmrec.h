/* libmmrec: records where a program spends its time, in measureme's .mm_profdata format.
 *
 *     void parse(void)
 *     {
 *         MMREC_SCOPE("parse");
 *         ...
 *     }
 *
 * The macros record once MMREC_OUTPUT=DIR is set, as the mmrec command sets it, or after
 * mmrec_start(). -DMMREC_DISABLE compiles them away. Under them lies a handle API for programs
 * that want several profiles, or their own kinds, thread ids or timestamps.
 *
 * Unless its comment says otherwise, everything here may be used from any thread and from signal
 * handlers, preserves errno, and copies the strings that it is given. Functions that can fail
 * return 0 or a negative errno. An event that cannot be stored is counted in the profile as lost.
 */
#ifndef MMREC_H
#define MMREC_H

#include <stddef.h>
#include <stdint.h>

/* The macros' calls are bound at start-up: lazy binding takes several KiB of the caller's stack. A
 * compiler without noplt is made to load the function's address. */
#if defined(__has_attribute) && defined(__x86_64__)
#if __has_attribute(noplt)
#define MMREC_API __attribute__((visibility("default"), noplt))
#endif
#endif
#if !defined(MMREC_API) && defined(__PIC__) && (defined(__x86_64__) || defined(__aarch64__))
#define MMREC_BOUND_(function)                           \
    __extension__({                                      \
        __typeof__(&(function)) mmrec_bound_ = function; \
        __asm__("" : "+r"(mmrec_bound_));                \
        mmrec_bound_;                                    \
    })
#else
#define MMREC_BOUND_(function) function
#endif
#ifndef MMREC_API
#define MMREC_API __attribute__((visibility("default")))
#endif
#define MMREC_DATA_ __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Instrumenting --------------------------------------------------------------------------
 * Labels are string literals, except where a macro says otherwise. Operands are evaluated only
 * while recording. */
#ifndef MMREC_DISABLE

/* An interval from here to the end of the block. */
#define MMREC_SCOPE(label) \
    MMREC_GUARD_(MMREC_BOUND_(mmrec_scope_begin)(MMREC_SITE_("" label)), __COUNTER__)

/* A scope labelled with the function's name. */
#define MMREC_FUNCTION() \
    MMREC_GUARD_(MMREC_BOUND_(mmrec_scope_begin)(MMREC_SITE_(__func__)), __COUNTER__)

/* A scope whose label is any string. */
#define MMREC_SCOPE_DYNAMIC(label) MMREC_SCOPE_ARGS(label)

/* MMREC_SCOPE_ARGS(label, argument...): a scope whose label and arguments are any strings. */
#define MMREC_SCOPE_ARGS(...) MMREC_GUARD_(MMREC_BEGIN_TEXTS_(__VA_ARGS__), __COUNTER__)

/* A scope whose label is any string, with a signed 64-bit integer as its argument. */
#define MMREC_SCOPE_NUMBER(label, number)                                                          \
    MMREC_GUARD_(MMREC_BOUND_(mmrec_scope_begin_number)(MMREC_TEXT_(label), MMREC_INT64_(number)), \
                 __COUNTER__)

/* Something that happened at this moment. */
#define MMREC_INSTANT(label) \
    MMREC_IF_ACTIVE_(MMREC_BOUND_(mmrec_site_instant)(MMREC_SITE_("" label)))

/* A level at this moment, such as the length of a queue: a signed 64-bit integer. */
#define MMREC_VALUE(label, value) \
    MMREC_IF_ACTIVE_(MMREC_BOUND_(mmrec_site_value)(MMREC_SITE_("" label), MMREC_INT64_(value)))

/* Adds to a total, which becomes one event when recording stops. */
#define MMREC_COUNT(label, amount) \
    MMREC_IF_ACTIVE_(MMREC_BOUND_(mmrec_site_count)(MMREC_SITE_("" label), MMREC_INT64_(amount)))

/* Names the calling thread with any string. */
#define MMREC_THREAD_NAME(name) MMREC_IF_ACTIVE_(MMREC_BOUND_(mmrec_name_thread)(MMREC_TEXT_(name)))

/* Prints "LABEL: 1.234ms" to stderr at the end of the block, recording or not. The label is any
 * string that lasts until then. */
#define MMREC_PRINT_TIME(label) MMREC_STOPWATCH_(label, __COUNTER__)

/* Whether the macros are recording: a guard for work that only prepares their operands. */
#define MMREC_ACTIVE() (__builtin_expect(__atomic_load_n(&mmrec_active, __ATOMIC_RELAXED), 0) != 0)

#else

#define MMREC_SCOPE(label) ((void)sizeof("" label))
#define MMREC_FUNCTION() ((void)0)
#define MMREC_SCOPE_DYNAMIC(label) MMREC_UNUSED_(label)
#define MMREC_SCOPE_ARGS(...) ((void)sizeof(mmrec_unused_(0, __VA_ARGS__)))
#define MMREC_SCOPE_NUMBER(label, number) (MMREC_UNUSED_(label), MMREC_UNUSED_(number))
#define MMREC_INSTANT(label) MMREC_SCOPE(label)
#define MMREC_VALUE(label, value) (MMREC_SCOPE(label), MMREC_UNUSED_(value))
#define MMREC_COUNT(label, amount) (MMREC_SCOPE(label), MMREC_UNUSED_(amount))
#define MMREC_THREAD_NAME(name) MMREC_UNUSED_(name)
#define MMREC_PRINT_TIME(label) MMREC_UNUSED_(label)
#define MMREC_ACTIVE() 0
#define MMREC_UNUSED_(operand) ((void)sizeof(mmrec_unused_(0, operand)))
int mmrec_unused_(int, ...); /* never defined: sizeof does not call it */

#endif

/* ---- Starting and stopping ------------------------------------------------------------------ */

enum mmrec_flag {
    /* With the pool full, drop and count events, where the thread would wait. */
    MMREC_DROP_WHEN_FULL = 1 << 0,
    /* Never call io_uring, for sandboxes that kill a process for trying. */
    MMREC_PLAIN_WRITES = 1 << 1,
    /* Start no thread. Recording threads write their own pages. */
    MMREC_NO_FLUSHER = 1 << 2,
    /* For mmrec_profiler_open: replace an existing file, where it would fail with -EEXIST. */
    MMREC_REPLACE = 1 << 3,
    /* For mmrec_profiler_open: every event brings its time, so the counter is only named. */
    MMREC_GIVEN_TIMES = 1 << 4
};

/* Zero it, set size to its sizeof, and fill in what differs from the defaults. */
struct mmrec_options {
    size_t size;
    const char *counter; /* "wall-time"; see mmrec --list-counters */
    uint64_t flags;      /* of enum mmrec_flag */
    uint64_t pool_size;  /* bytes of pages waiting to be written: 16 MiB, at most 256 MiB */
    uint64_t max_size;   /* bytes of profile; see mmrec_start and mmrec_profiler_open */
    /* Where a failed start or open puts a sentence on its cause. */
    char *error;
    size_t error_size;
    /* For a profile of another process than the calling one. */
    const char *program;
    const char *command;
    uint64_t process_id;
    uint64_t monotonic_start; /* CLOCK_MONOTONIC nanoseconds at time 0 of the profile: now */
    uint64_t start_time;      /* the same moment in nanoseconds since the epoch: by the clocks */
    /* What tells this recording from those of other machines. */
    const char *host; /* this machine's name; "" for none */
    const char *tags; /* "KEY=VALUE,KEY=VALUE", with \ before a value's , or \: $MMREC_TAGS */
    /* For mmrec_start only: a flight recorder, which keeps this many bytes of the newest events,
     * from 64 KiB to 1 GiB, and the totals of the whole run. */
    uint64_t keep_last;
    const char *triggers;   /* "GLOB>TIME;GLOB>TIME": a scope that long saves a snapshot */
    uint64_t max_snapshots; /* that triggers may save: 16 */
};

struct mmrec_profiler;

#ifndef MMREC_DISABLE

/* Makes the macros record to DIRECTORY/PROGRAM-PID.mm_profdata, creating the directory if needed
 * and overwriting nothing. A NULL directory means $MMREC_OUTPUT, or else mmrec.data. The MMREC_*
 * environment variables fill in what options, which may be NULL, leaves out. If the macros are
 * recording already, they go on as they are and it returns 0; and where MMREC_OUTPUT started the
 * first recording, the environment decides on later ones too. A forked child starts a profile of
 * its own at its first event. Past max_size, which is 1 GiB and at most a quarter of the free space
 * by default, scopes are added up by stack; UINT64_MAX lifts that. Not for signal handlers. */
MMREC_API int mmrec_start(const char *directory, const struct mmrec_options *options);

/* Ends the recording as mmrec_profiler_close does. Other threads may be recording meanwhile;
 * scopes that are open end now, and are marked unfinished. exit() does this by itself. Returns 0
 * if nothing was being recorded. */
MMREC_API int mmrec_stop(void);

/* mmrec_profiler_flush for the macros' profile. Returns 0 if nothing is being recorded. */
MMREC_API int mmrec_flush(void);

/* Saves what the flight recorder holds to snapshot-N in the recording's folder, and returns N once
 * that is written. Returns 0 if nothing is being recorded, and -ENOTSUP without keep_last. */
MMREC_API int mmrec_snapshot(void);

/* The profiler that the macros record to, or NULL. It is valid until mmrec_stop. */
MMREC_API struct mmrec_profiler *mmrec_current_profiler(void);

/* Prints each slow root scope to stderr as it closes, as MMREC_TREE does, with or without a
 * profile. filter is NAMES[@DEPTH][>MILLISECONDS], such as "*@3>10"; NULL turns trees off. A
 * thread adopts it between two roots. A bad filter changes nothing, and gives -EINVAL and a
 * sentence in error, which may be NULL. Not for signal handlers. */
MMREC_API int mmrec_print_trees(const char *filter, char *error, size_t error_size);

#else

static inline int mmrec_start(const char *directory, const struct mmrec_options *options)
{
    (void)directory;
    (void)options;
    return 0;
}

static inline int mmrec_stop(void)
{
    return 0;
}

static inline int mmrec_flush(void)
{
    return 0;
}

static inline int mmrec_snapshot(void)
{
    return 0;
}

static inline int mmrec_print_trees(const char *filter, char *error, size_t error_size)
{
    (void)filter;
    (void)error;
    (void)error_size;
    return 0;
}

static inline struct mmrec_profiler *mmrec_current_profiler(void)
{
    return NULL;
}

#endif

/* ---- Profilers ------------------------------------------------------------------------------
 * A handle belongs to the process that opened it. In a forked child it records nothing, and its
 * functions return -EBADF. So does a NULL handle. */

/* Creates the profile at path and its side file, and stores a handle for mmrec_profiler_close.
 * options may be NULL. Events past max_size, 1 TiB by default, are lost. Not for signal handlers.
 */
MMREC_API int mmrec_profiler_open(struct mmrec_profiler **profiler, const char *path,
                                  const struct mmrec_options *options);

/* Completes the profile, removes the side file and frees the handle, which no other thread may be
 * using. Returns the first error of the whole recording: -ENOSPC or -EFBIG, say. If the profile
 * could not be completed the side file stays, and mmprof reads the two together. NULL is a no-op.
 */
MMREC_API int mmrec_profiler_close(struct mmrec_profiler *profiler);

/* Writes every finished event of every thread to the profile, so that it can be read without its
 * side file until recording goes on. Events survive the death of the process without this. */
MMREC_API int mmrec_profiler_flush(struct mmrec_profiler *profiler);

/* The profile's absolute path, valid as long as the handle. */
MMREC_API const char *mmrec_profiler_path(const struct mmrec_profiler *profiler);

/* How many events were lost so far. */
MMREC_API uint64_t mmrec_profiler_lost(const struct mmrec_profiler *profiler);

/* Counts events that were lost before they reached the profiler. */
MMREC_API void mmrec_profiler_add_lost(struct mmrec_profiler *profiler, uint64_t count);

/* Adds a member to the profile's metadata, or replaces one that was added. name has lower-case
 * letters, digits and underscores; value is cut at 128 KiB. Readers pass on the members "warning",
 * "invalid" and "incomplete", each a sentence. Fails with -EINVAL for a name that is bad or is the
 * recorder's own, and with -E2BIG after 1000 calls. Not for signal handlers. */
MMREC_API int mmrec_profiler_describe(struct mmrec_profiler *profiler, const char *name,
                                      const char *value);

/* The calling thread's reading of the counter. For wall time that is nanoseconds since the start;
 * other counters count each thread's own events, so readings of two threads do not compare. */
MMREC_API uint64_t mmrec_profiler_now(struct mmrec_profiler *profiler);

/* ---- Strings --------------------------------------------------------------------------------
 * An id is valid for the profiler that made it. Every call stores its text anew, so keep the id.
 * Text is UTF-8, and is cut at 1 MiB. */

typedef uint64_t mmrec_string;

/* What a string function returns when it fails. An event that names it is counted as lost. */
#define MMREC_NO_STRING UINT64_C(100000002)

/* The numbers from 0 to this are virtual ids: usable at once, and given their text later. */
#define MMREC_LAST_VIRTUAL_STRING UINT64_C(100000000)

/* length bytes of text or, where text is NULL, the string with that id. */
struct mmrec_string_part {
    const char *text;
    size_t length;
    mmrec_string id;
};

MMREC_API mmrec_string mmrec_string_create(struct mmrec_profiler *profiler, const char *text);

/* A string made of text and of references to other strings, which may be virtual. */
MMREC_API mmrec_string mmrec_string_compose(struct mmrec_profiler *profiler,
                                            const struct mmrec_string_part *parts, size_t count);

/* An event id with arguments. A label alone is an event id as it is. */
MMREC_API mmrec_string mmrec_string_with_arguments(struct mmrec_profiler *profiler,
                                                   mmrec_string label,
                                                   const mmrec_string *arguments, size_t count);

/* Gives count virtual ids the text of target, which must not be virtual. The last call wins. */
MMREC_API int mmrec_string_map(struct mmrec_profiler *profiler, const mmrec_string *virtual_ids,
                               size_t count, mmrec_string target);

/* ---- Events ---------------------------------------------------------------------------------
 * Readers nest the intervals of one thread id, and expect them in the order in which they end.
 * These functions return -EINVAL for a bad id or time, and -ENOBUFS where there was no room. */

/* As a thread id: the thread that stores the event, with no lock taken. Any other id may be used
 * from any thread; a short lock keeps its events in order. */
#define MMREC_THIS_THREAD UINT32_MAX

/* As a timestamp: mmrec_profiler_now. Others may be up to 2^48 - 3. */
#define MMREC_NOW UINT64_MAX

/* As the timestamp of an integer: none, as in rustc's profiles. */
#define MMREC_NO_TIME (UINT64_MAX - 1)

struct mmrec_event {
    mmrec_string kind;
    mmrec_string id;
    uint32_t thread;
};

/* An interval from start, an earlier mmrec_profiler_now or any given time, to end. Nothing ties
 * the two calls together, so an interval may end anywhere and under any id. */
MMREC_API int mmrec_record_interval(struct mmrec_profiler *profiler,
                                    const struct mmrec_event *event, uint64_t start, uint64_t end);

/* The same, marked as an interval whose true end is not known. */
MMREC_API int mmrec_record_unfinished(struct mmrec_profiler *profiler,
                                      const struct mmrec_event *event, uint64_t start,
                                      uint64_t end);

MMREC_API int mmrec_record_instant(struct mmrec_profiler *profiler, const struct mmrec_event *event,
                                   uint64_t time);

MMREC_API int mmrec_record_integer(struct mmrec_profiler *profiler, const struct mmrec_event *event,
                                   int64_t value, uint64_t time);

MMREC_API int mmrec_record_thread_name(struct mmrec_profiler *profiler, uint32_t thread,
                                       const char *name);

/* ---- What the macros expand to --------------------------------------------------------------
 * Bindings for other languages may call these. The members of the structs are private. */

/* One use of a macro. It is static, with cache 0 at first. */
struct mmrec_site {
    const char *label;
    uint64_t cache;
};

/* An open scope, to be ended on the same thread. One whose token is 0 needs no end. */
struct mmrec_scope {
    uint64_t start;
    uint64_t token;
};

struct mmrec_stopwatch {
    const char *label;
    uint64_t start;
};

MMREC_DATA_ extern int mmrec_active;

MMREC_API struct mmrec_scope mmrec_scope_begin(struct mmrec_site *site);
MMREC_API struct mmrec_scope mmrec_scope_begin_texts(const char *const *texts, size_t count);
MMREC_API struct mmrec_scope mmrec_scope_begin_number(const char *label, int64_t number);
MMREC_API void mmrec_scope_end(struct mmrec_scope scope);
MMREC_API void mmrec_site_instant(struct mmrec_site *site);
MMREC_API void mmrec_site_value(struct mmrec_site *site, int64_t value);
MMREC_API void mmrec_site_count(struct mmrec_site *site, int64_t amount);
MMREC_API void mmrec_name_thread(const char *name);
MMREC_API struct mmrec_stopwatch mmrec_stopwatch_start(const char *label);
MMREC_API void mmrec_stopwatch_print(const struct mmrec_stopwatch *stopwatch);

#ifdef __cplusplus
}
#endif

#ifndef MMREC_DISABLE

#define MMREC_INLINE_ static inline __attribute__((always_inline, no_instrument_function, unused))

MMREC_INLINE_ struct mmrec_scope mmrec_no_scope_(void)
{
    struct mmrec_scope none = {0, 0};
    return none;
}

MMREC_INLINE_ void mmrec_leave_scope_(const struct mmrec_scope *scope)
{
    if (__builtin_expect(scope->token != 0, 0))
        MMREC_BOUND_(mmrec_scope_end)(*scope);
}

#ifdef __cplusplus
/* One full expression, so that temporaries live until their text is copied. */
extern "C++" template <size_t count>
__attribute__((no_instrument_function)) inline mmrec_scope
mmrec_begin_texts_(const char *const (&texts)[count])
{
    return MMREC_BOUND_(mmrec_scope_begin_texts)(texts, count);
}
#define MMREC_BEGIN_TEXTS_(...) mmrec_begin_texts_({__VA_ARGS__})
#define MMREC_TEXT_(text) text
#define MMREC_INT64_(number) static_cast<int64_t>(number)
#else
/* Older C compilers only warn of an integer in place of a string, and the program would crash once
 * it is recorded. The compiler's error names the member. */
#define MMREC_IS_INT_(text) (__builtin_classify_type(text) == __builtin_classify_type(0))
#define MMREC_HAS_INT_(a, b, c, d) \
    (MMREC_IS_INT_(a) | MMREC_IS_INT_(b) | MMREC_IS_INT_(c) | MMREC_IS_INT_(d))
#define MMREC_REFUSE_(is_bad) \
    (void)sizeof(struct { int not_a_string_use_MMREC_SCOPE_NUMBER : 1 - 2 * (is_bad); })
#define MMREC_REQUIRE_TEXTS_(a, b, c, d, e, f, g, h, ...) \
    MMREC_REFUSE_(MMREC_HAS_INT_(a, b, c, d) | MMREC_HAS_INT_(e, f, g, h))

#define MMREC_CHECK_TEXTS_(...) MMREC_REQUIRE_TEXTS_(__VA_ARGS__, "", "", "", "", "", "", "", "")
#define MMREC_TEXT_(text) (MMREC_CHECK_TEXTS_(text), text)
#define MMREC_BEGIN_TEXTS_(...)                                                         \
    (MMREC_CHECK_TEXTS_(__VA_ARGS__),                                                   \
     MMREC_BOUND_(mmrec_scope_begin_texts)((const char *const[]){__VA_ARGS__},          \
                                           sizeof((const char *const[]){__VA_ARGS__}) / \
                                               sizeof(const char *)))
#define MMREC_INT64_(number) ((int64_t)(number))
#endif

#define MMREC_JOIN_(prefix, number) prefix##number

#define MMREC_GUARD_(begin, number)                            \
    const struct mmrec_scope MMREC_JOIN_(mmrec_scope_, number) \
        __attribute__((cleanup(mmrec_leave_scope_), unused)) = \
            MMREC_ACTIVE() ? (begin) : mmrec_no_scope_()

/* C++ merges the statics of inline functions by name across files, in which __COUNTER__ differs.
 * So a site has a block of its own, and the same name everywhere. */
#define MMREC_SITE_(label)                                 \
    __extension__({                                        \
        static struct mmrec_site mmrec_site_ = {label, 0}; \
        &mmrec_site_;                                      \
    })

#define MMREC_STOPWATCH_(label, number)                                \
    const struct mmrec_stopwatch MMREC_JOIN_(mmrec_stopwatch_, number) \
        __attribute__((cleanup(mmrec_stopwatch_print), unused)) =      \
            mmrec_stopwatch_start(MMREC_TEXT_(label))

#define MMREC_IF_ACTIVE_(call) (MMREC_ACTIVE() ? (call) : (void)0)

#endif

#endif
