/* Turns addresses into locations, for a perf recording or for running processes. It is told what
 * the processes do, in time order, and answers for the moment that it has reached. It copies what
 * it is given, reads a file only once an address needs it, and serves one thread at a time. */
#ifndef DECODER_SYMBOLS_RESOLVER_H
#define DECODER_SYMBOLS_RESOLVER_H

#include "decoder/dwarf/stack_copy.h"
#include "decoder/model/model.h"

/* The name of an address where no code was mapped. */
#define UNKNOWN_FRAME "[unknown]"
/* Ends the name of a kernel function. The kernel has a memcpy and a read of its own, which must not
 * add up with the program's. */
#define KERNEL_MARK "_[k]"

struct resolver;
struct space; /* a process's addresses */

/* What the recording's header says. A text may be NULL. */
struct recording_host {
    const char *architecture; /* as uname has it; NULL for this machine's */
    const char *name;
    const char *kernel_release;
    bool has_monotonic_times; /* recorded with -k mono */
};

struct build_id {
    uint8_t bytes[20];
    uint8_t size; /* 0 if there is none; 20 also for a shorter one that is padded with zeros */
};

/* A PERF_RECORD_MMAP or MMAP2. What the record lacks is 0. */
struct mapping {
    uint64_t start;
    uint64_t size;
    uint64_t offset;
    const char *path;
    bool is_data; /* PERF_RECORD_MISC_MMAP_DATA */
    struct build_id build_id;
    uint32_t major;
    uint32_t minor;
    uint64_t inode;
    uint64_t generation;
};

/* A line of a marker file. Times are in ns, on the recording's clock. */
struct marker_span {
    uint64_t start;
    uint64_t end;
    const char *name; /* valid UTF-8 */
};

/* `path` is the recording's, or "-" or NULL for standard input. */
struct resolver *resolver_create(const char *path);
/* For processes that run on this machine now. Times are CLOCK_MONOTONIC's, and the vDSO and the
 * kernel's symbols are this kernel's. Resolvers share nothing, so each thread may have its own.
 * The first call installs a handler for SIGBUS; see decoder/elf/mapping_guard.h. */
struct resolver *resolver_create_live(void);
void resolver_destroy(struct resolver *resolver);

/* Lets the resolver ask the servers in $DEBUGINFOD_URLS for debug files that this machine lacks. */
void resolver_use_debuginfod(struct resolver *resolver);

/* Both may come after the mappings that they bear on, but must come before the look-ups. */
void resolver_set_host(struct resolver *resolver, const struct recording_host *host);
void resolver_expect_build_id(struct resolver *resolver, const char *path,
                              const struct build_id *id);

/* The space of a process, which starts empty. The pointer lasts until resolver_forget(). */
struct space *resolver_space(struct resolver *resolver, uint32_t process);
void resolver_map(struct resolver *resolver, struct space *space, const struct mapping *recorded);
/* The same for a file that the caller has opened and verified, or -1 if it could not. The
 * descriptor stays the caller's. The file may be deleted or replaced afterwards. */
void resolver_map_open(struct resolver *resolver, struct space *space,
                       const struct mapping *recorded, int descriptor);
/* For a new process, not a new thread. Takes constant time. */
void resolver_fork(struct resolver *resolver, struct space *parent, struct space *child,
                   uint64_t time);
void resolver_exec(struct resolver *resolver, struct space *space);
/* The process has ended. Frees its space, and files that no process has mapped for a while. */
void resolver_forget(struct resolver *resolver, uint32_t process);

/* A mapping with PERF_RECORD_MISC_KERNEL: the kernel itself or a module. */
void resolver_map_kernel(struct resolver *resolver, const struct mapping *mapping);
/* A PERF_RECORD_KSYMBOL. `name` is NULL where it is unregistered. */
void resolver_set_kernel_symbol(struct resolver *resolver, uint64_t start, uint64_t size,
                                const char *name);

/* Never NULL, and valid until the next resolver_forget(). For a return address, which may lie past
 * the end of its function, pass one less. A live resolver calls all JIT code "[jit]". Locations
 * are numbered from 1, without gaps. */
const struct location *resolver_locate(struct resolver *resolver, struct space *space,
                                       uint64_t time, uint64_t address, bool is_kernel);
/* The same for user code, but all of a module's code with one function, inline chain, file and line
 * shares a location, whose address is 0. Sets *end to the first address past `address` at which the
 * answer may differ. Nothing is remembered by address, so the caller should use *end. */
const struct location *resolver_locate_line(struct resolver *resolver, struct space *space,
                                            uint64_t address, uint64_t *end);
/* Says that the file at `address` will be looked up in. Its compressed DWARF is then unpacked on
 * another thread, which is most of the time that a first look-up in libc takes. */
void resolver_prefetch(struct resolver *resolver, struct space *space, uint64_t address);

bool resolver_is_mapped(const struct space *space, uint64_t address);
/* Whether a space has that very mapping already, or larger ones of which it is a part. */
bool resolver_has_mapping(const struct space *space, const struct mapping *mapping);
bool resolver_has_jitdump(struct resolver *resolver, struct space *space);
/* The JIT code that was at an address at a time, or NULL if it has no name. Times may come in any
 * order. The first call reads the process's perf map and jitdumps, so call it when those are
 * complete: just before resolver_exec() or resolver_forget(). Valid until then. */
const struct location *resolver_locate_jit(struct resolver *resolver, uint32_t process,
                                           uint64_t time, uint64_t address);

/* A location that is only a name, such as "[guest]". It lasts as long as the resolver. */
const struct location *resolver_intern_label(struct resolver *resolver, const char *name,
                                             enum code_origin origin);

/* Writes the user addresses of a sample, innermost first and ready for resolver_locate(). There
 * are none if the registers say nothing, so that the sample's own address is all there is. Where
 * stacks cannot be unwound, a warning says so. */
struct unwound resolver_unwind(struct resolver *resolver, struct space *space,
                               const struct stack_copy *copy, uint64_t *addresses, size_t most);

/* Where the function or cold part around an address starts, by the unwind table; or 0. It reads no
 * symbols. */
uint64_t resolver_find_function(struct resolver *resolver, struct space *space, uint64_t address);

/* If a mapped path is that of a marker file, its spans in the file's order; otherwise NULL. Each
 * file is given only once. The caller frees the array, of struct marker_span. `shown_path` gets
 * where the file was found, as valid UTF-8. */
GArray *resolver_read_markers(struct resolver *resolver, const char *recorded_path,
                              const char **shown_path);

/* Sentences for the user, each different. The list only grows. */
const GPtrArray *resolver_warnings(const struct resolver *resolver);

#endif
