/* What the kernel says of a running process. Any answer may fail, since the process may have ended
 * a moment ago or be closed to mmrec. */
#ifndef TOOLS_RECORD_BASE_PROCFS_H
#define TOOLS_RECORD_BASE_PROCFS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* From /proc/PID/stat. Times are in nanoseconds. */
struct process_status {
    char name[16];
    char state; /* as ps shows it */
    uint32_t parent;
    uint32_t thread_count;
    bool is_thread;  /* the id is that of a thread other than a process's first */
    bool is_forked;  /* the process has not called exec */
    bool is_loaded;  /* no exec is under way */
    bool is_exiting; /* of the first thread */
    bool is_zombie;  /* likewise */
    uint64_t user_time, system_time;
    uint64_t children_user_time;
    uint64_t stack_start; /* 0 if the kernel hides it */
};

struct thread_times {
    uint64_t cpu_time;
    uint64_t queued_time;
};

/* The file /proc/ID/NAME with a NUL after it, or NULL. `size` may be NULL. The caller frees it. */
char *procfs_read(uint32_t id, const char *name, size_t *size);
bool procfs_read_status(uint32_t id, struct process_status *status);
bool procfs_read_thread_status(uint32_t process, uint32_t thread, struct process_status *status);
/* User and system time, of all the threads that the process has had. */
bool procfs_read_cpu_time(uint32_t process, uint64_t *time);
bool procfs_read_times(uint32_t process, uint32_t thread, struct thread_times *times);
/* The ids of a process's threads, as uint32_t. The caller frees the array. */
GArray *procfs_list_threads(uint32_t process);
/* A thread's id in its own PID namespace, or 0. */
uint32_t procfs_read_inner_id(uint32_t thread);
/* The id of the newest process or thread, or 0. */
uint32_t procfs_read_newest_id(void);
/* kernel.pid_max, or 0. */
uint32_t procfs_read_id_limit(void);
/* The threads of the whole machine that run or wait for a CPU, or 0. */
uint32_t procfs_count_runnable(void);

/* A memory_reader whose context is GUINT_TO_POINTER() of a thread's id. */
size_t procfs_read_memory(void *thread, uint64_t address, void *buffer, size_t size);

struct mapping;

/* A descriptor of the very file that a process mapped at `time`, never of another that has taken
 * its name; or -1. */
int procfs_open_mapped_file(uint32_t process, uint64_t time, const struct mapping *mapping);
/* False unless the line of /proc/PID/maps is of code. The path points into the line. */
bool procfs_parse_code_mapping(char *line, struct mapping *mapping);

#endif
