/* Works out from the files that each process mapped whether its intervals are in the recording.
 * One thread at a time may use a struct expected_profiles. */
#ifndef TOOLS_RECORD_MISSING_EXPECTED_PROFILES_H
#define TOOLS_RECORD_MISSING_EXPECTED_PROFILES_H

#include "decoder/symbols/resolver.h"
#include "tools/record/base/engine.h"

/* One program in one process: from a fork or an exec, to the next exec or the end. */
struct program_run {
    uint32_t process;
    uint64_t start, end; /* CLOCK_MONOTONIC; a start of 0 is unknown */
    char *program;       /* a file's name, or NULL before the first mapping */
    const char *loader;  /* its interned path, if the loader itself was executed */
    unsigned traits;     /* of the files that it has mapped, as bits of enum trait */
    bool is_nested;      /* it is another mmrec, or runs under one */
    bool is_recording;   /* libmmrec is on, for whichever folder */
    bool has_hooks_on;   /* the hooks are on; they open no profile until they are called */
    bool is_only_loaded; /* `loader` has not started the program, as in ldd */
};

struct expected_profiles;

/* With `wants_hooks`, calls of the function hooks count as intervals too. */
struct expected_profiles *expected_profiles_create(bool wants_hooks);
void expected_profiles_destroy(struct expected_profiles *expected);

/* Takes in a mapping of code that was made at `time` or before. */
void expected_profiles_add_code(struct expected_profiles *expected, struct program_run *run,
                                uint64_t time, const struct mapping *mapping);
/* Takes in a mapping of data. A size of 0 is unknown. */
void expected_profiles_add_data(struct program_run *run, const char *path, uint64_t size);
/* Takes in the text of /proc/PID/environ. Returns whether no later mapping can matter. */
bool expected_profiles_add_environment(const struct expected_profiles *expected,
                                       struct program_run *run, const char *text, size_t size);
/* Mappings of data up to this time may have gone unseen. */
void expected_profiles_doubt_data(struct expected_profiles *expected, uint64_t time);

/* What a forked child or a new program starts with. `earlier` may be NULL. */
struct program_run expected_profiles_fork(const struct program_run *earlier, uint32_t process,
                                          uint64_t time);
struct program_run expected_profiles_exec(const struct program_run *earlier, uint32_t process,
                                          uint64_t time);
/* Takes over the run's memory. */
void expected_profiles_end_run(struct expected_profiles *expected, struct program_run *run,
                               uint64_t time);

/* Notes each ended run whose intervals the session's folder lacks, and tells the user. */
bool expected_profiles_report(struct expected_profiles *expected, const struct session *session,
                              GError **error);

#endif
