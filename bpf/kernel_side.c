/* Loads the BPF object, finding out by trial what the kernel can do, and opens the per-CPU
 * counters that it reads. */
#include "bpf/kernel_side.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/linker.h"
#include "counters/core_kinds.h"
#include "decoder/base/error.h"
#include "decoder/base/time_namespace.h"

enum {
    DEFAULT_BUFFER_SIZE = 16 << 20,
    LARGEST_BUFFER_SIZE = 1 << 30,
    /* Before Linux 6.4 a log that is full keeps its start, and the reason is at its end. */
    LOG_SIZE = (1 << 24) - 1,
};

/* bpf/embed defines these. */
extern const unsigned char probes_object[];
extern const size_t probes_object_size;

static bool has_capability(unsigned number)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    syscall(SYS_capget, &header, sets);
    return sets[CAP_TO_INDEX(number)].effective & CAP_TO_MASK(number);
}

bool kernel_side_check_privileges(GError **error)
{
    bool has_bpf = has_capability(CAP_BPF), has_perfmon = has_capability(CAP_PERFMON);
    return has_capability(CAP_SYS_ADMIN) || (has_bpf && has_perfmon) ||
           FAIL(error, EPERM, "mmrec lacks %s; run it with sudo, or use --counter exact",
                has_bpf       ? "CAP_PERFMON"
                : has_perfmon ? "CAP_BPF"
                              : "CAP_BPF and CAP_PERFMON");
}

/* The verifier's last words before its statistics, or NULL if it has refused nothing. */
static char *find_refusal(const char *log)
{
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    for (guint i = g_strv_length(lines); i--;)
        if (*lines[i] && !g_str_has_prefix(lines[i], "processed "))
            return g_strdup(lines[i]);
    return NULL;
}

static bool explain(int number, const char *log, GError **error)
{
    g_autofree char *refusal = find_refusal(log);
    if (refusal)
        return FAIL(
            error, EINVAL,
            "the kernel's verifier did not pass the collector: %s; use --counter exact here",
            refusal);
    if (number == EPERM || number == EACCES)
        return FAIL(error, EPERM,
                    "the kernel refuses BPF here, as it does in a container without the "
                    "host's CAP_BPF and CAP_PERFMON; run mmrec with sudo on the host, or "
                    "use --counter exact");
    return FAIL(error, number,
                "the kernel did not take the collector (%s); it needs BTF and is tested from "
                "Linux 6.1 on, so use --counter exact here",
                strerror(number));
}

static uint32_t choose_buffer_size(uint64_t wish)
{
    uint32_t size = (uint32_t)getpagesize();
    while (size < (wish ? wish : DEFAULT_BUFFER_SIZE) && size < LARGEST_BUFFER_SIZE)
        size *= 2;
    return size;
}

static struct bpf_map *find_map(const struct kernel_side *kernel, const char *name)
{
    return bpf_object__find_map_by_name(kernel->object, name);
}

/* Returns 0 or an errno. The verifier writes to `log` only if it refuses a program. */
static int load(struct kernel_side *kernel, const struct probe_settings *settings, bool may_sleep,
                char *log)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .kernel_log_buf = log, .kernel_log_size = LOG_SIZE);
    *log = 0;
    bpf_object__close(kernel->object);
    kernel->object = bpf_object__open_mem(probes_object, probes_object_size, &options);
    if (!kernel->object)
        return errno;
    struct bpf_program *programs[] = {
        bpf_object__find_program_by_name(kernel->object, "on_probe"),
        bpf_object__find_program_by_name(kernel->object, "on_probe_sleepable"),
    };
    bpf_program__set_autoload(programs[!may_sleep], false);
    bpf_program__set_autoload(bpf_object__find_program_by_name(kernel->object, "on_switch"),
                              settings->counter || settings->records_waits);
    if (kernel->has_multiple_links)
        bpf_program__set_expected_attach_type(programs[may_sleep], ATTACH_UPROBE_MULTI);
    bpf_map__set_max_entries(find_map(kernel, "hits"), choose_buffer_size(settings->buffer_size));
    const bool reads_counters = settings->counter;
    bpf_map__set_initial_value(find_map(kernel, ".rodata.counters"), &reads_counters,
                               sizeof reads_counters);
    int failure = -bpf_object__load(kernel->object);
    kernel->probe_program = bpf_program__fd(programs[may_sleep]);
    return failure;
}

static size_t size_of_array(const struct bpf_map *map)
{
    return (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
}

static void *map_array(const struct kernel_side *kernel, const char *name)
{
    const struct bpf_map *map = find_map(kernel, name);
    void *memory =
        mmap(NULL, size_of_array(map), PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static void unmap_array(const struct kernel_side *kernel, const char *name, volatile void *memory)
{
    if (memory)
        munmap((void *)(uintptr_t)memory, size_of_array(find_map(kernel, name)));
}

static int share_state(struct kernel_side *kernel, const struct probe_settings *settings)
{
    struct stat namespace;
    if (!(kernel->state = map_array(kernel, "state")) ||
        !(kernel->site_rules = map_array(kernel, "site_rules")) ||
        !(kernel->operands = map_array(kernel, "operands")) ||
        !(kernel->tallies = map_array(kernel, "tallies")) ||
        stat("/proc/self/ns/pid", &namespace) != 0)
        return errno;
    kernel->hits = bpf_map__fd(find_map(kernel, "hits"));
    kernel->notices = bpf_map__fd(find_map(kernel, "notices"));
    kernel->returns = bpf_map__fd(find_map(kernel, "returns"));
    kernel->state->clock_offset = (uint64_t)time_namespace_offset();
    kernel->state->reports_all_ends = probe_settings_name_nothing(settings);
    kernel->state->pid_namespace = (uint32_t) namespace.st_ino;
    kernel->state->collector = (uint32_t)getpid();
    kernel->state->records_waits = settings->records_waits != 0;
    kernel->state->wake_threshold = choose_buffer_size(settings->buffer_size) / 2;
    return 0;
}

static int attach_tracepoints(struct kernel_side *kernel)
{
    for (struct bpf_program *program = NULL;
         (program = bpf_object__next_program(kernel->object, program));) {
        if (bpf_program__type(program) != BPF_PROG_TYPE_TRACING || !bpf_program__autoload(program))
            continue;
        struct bpf_link *link = bpf_program__attach(program);
        if (!link)
            return errno;
        g_ptr_array_add(kernel->tracepoints, link);
    }
    return 0;
}

/* A thread's own counter can be read only by that thread, and is not inherited through a map. So
 * each CPU has one, and on_switch shares it out among the threads. */
static bool open_counters(struct kernel_side *kernel, const char *name, GError **error)
{
    char message[512];
    struct mmrec_perf_events events;
    if (mmrec_perf_events_encode(name, &events, message, sizeof message) != 0)
        return FAIL(error, EINVAL, "%s", message);
    struct mmrec_core_kinds kinds;
    mmrec_core_kinds_read(&kinds, &events);
    for (unsigned i = 0; i < events.count; i++) {
        int map = bpf_map__fd(find_map(kernel, i ? "subtracted" : "counters"));
        events.attributes[i].pinned = 1;
        events.attributes[i].disabled = 0;
        for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
            int counter = mmrec_core_kinds_open(&kinds, &events, i, -1, cpu);
            if (counter == -ENODEV)
                continue;
            if (counter >= 0)
                g_array_append_val(kernel->counters, counter);
            int failure =
                counter < 0 ? -counter : -bpf_map_update_elem(map, &cpu, &counter, BPF_ANY);
            if (failure)
                return FAIL(error, failure,
                            "CPU %d does not count %s (%s); choose another --counter", cpu, name,
                            strerror(failure));
        }
    }
    kernel->state->counter_events = events.count;
    return true;
}

/* Without uprobe_multi each probe is a perf event, for which Debian's kernels and recent ones want
 * CAP_SYS_ADMIN. The trial names no file, so at best it gets EINVAL. */
static bool check_uprobe_events(GError **error)
{
    const long type = mmrec_pmu_type("uprobe");
    if (type < 0)
        return FAIL(error, ENOSYS,
                    "the kernel has no uprobes, or /sys is not mounted; use --counter exact");
    const struct perf_event_attr trial = mmrec_perf_event((unsigned)type, 0);
    return syscall(SYS_perf_event_open, &trial, 0, -1, -1, PERF_FLAG_FD_CLOEXEC) >= 0 ||
           errno != EACCES ||
           FAIL(error, EPERM,
                "mmrec lacks CAP_SYS_ADMIN, which this kernel wants for uprobes; run it with sudo, "
                "or use --counter exact");
}

static bool prepare(struct kernel_side *kernel, const struct probe_settings *settings,
                    GError **error)
{
    kernel->has_multiple_links = linker_has_uprobe_multi();
    if (!kernel->has_multiple_links && !check_uprobe_events(error))
        return false;
    bool may_sleep = !settings->counter && (settings->labels || settings->arguments ||
                                            settings->markers || settings->marker_pairs);
    g_autofree char *log = g_malloc(LOG_SIZE);
    int failure = load(kernel, settings, may_sleep, log);
    if (failure && may_sleep) /* before Linux 6.0 */
        failure = load(kernel, settings, false, log);
    if (!failure)
        failure = share_state(kernel, settings);
    if (!failure && settings->counter && !open_counters(kernel, settings->counter, error))
        return false;
    if (!failure)
        failure = attach_tracepoints(kernel);
    return !failure || explain(failure, log, error);
}

static void destroy_link(void *link)
{
    bpf_link__destroy(link);
}

struct kernel_side *kernel_side_load(const struct probe_settings *settings, GError **error)
{
    if (!kernel_side_check_privileges(error))
        return NULL;
    libbpf_set_print(NULL); /* it blames a refusal on RLIMIT_MEMLOCK */
    struct kernel_side *kernel = g_new0(struct kernel_side, 1);
    kernel->tracepoints = g_ptr_array_new_with_free_func(destroy_link);
    kernel->counters = g_array_new(FALSE, FALSE, sizeof(int));
    if (prepare(kernel, settings, error))
        return kernel;
    kernel_side_unload(kernel);
    return NULL;
}

void kernel_side_unload(struct kernel_side *kernel)
{
    if (!kernel)
        return;
    g_ptr_array_unref(kernel->tracepoints);
    for (guint i = 0; i < kernel->counters->len; i++)
        close(g_array_index(kernel->counters, int, i));
    g_array_unref(kernel->counters);
    unmap_array(kernel, "state", kernel->state);
    unmap_array(kernel, "site_rules", kernel->site_rules);
    unmap_array(kernel, "operands", kernel->operands);
    unmap_array(kernel, "tallies", kernel->tallies);
    bpf_object__close(kernel->object);
    g_free(kernel);
}

uint32_t kernel_side_follow(struct kernel_side *kernel, pid_t process)
{
    uint32_t image = __atomic_add_fetch(&kernel->state->last_image, 1, __ATOMIC_RELAXED);
    int map = bpf_map__fd(find_map(kernel, "images"));
    return bpf_map_update_elem(map, &process, &image, BPF_NOEXIST) == 0 ? image : 0;
}

void kernel_side_unfollow(struct kernel_side *kernel, pid_t process)
{
    bpf_map_delete_elem(bpf_map__fd(find_map(kernel, "images")), &process);
}

uint64_t kernel_side_count_lost(const struct kernel_side *kernel, uint32_t image)
{
    uint64_t lost = 0;
    bpf_map_lookup_elem(bpf_map__fd(find_map(kernel, "losses")), &image, &lost);
    return lost;
}
