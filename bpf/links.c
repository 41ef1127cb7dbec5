/* Attaches probes through uprobe_multi, or else through one perf event each. The calls are made
 * directly, since libbpf 1.1 knows nothing of the first. */
#include "bpf/links.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_CLOSING_THREADS = 256,
    RETURN_PROBE = 1,
    SEMAPHORE_SHIFT = 32
};

/* The part of union bpf_attr that BPF_LINK_CREATE reads for uprobe_multi. */
struct multiple_attributes {
    uint32_t program, target, attach_type, link_flags;
    uint64_t path, offsets, semaphores, cookies;
    uint32_t count, flags, process, padding;
};

static int create_multiple(int program, const char *path, const struct link_request *request)
{
    struct multiple_attributes attributes = {
        .program = (uint32_t)program,
        .attach_type = ATTACH_UPROBE_MULTI,
        .path = (uintptr_t)path,
        .offsets = (uintptr_t)request->offsets,
        .semaphores = (uintptr_t)request->semaphores,
        .cookies = (uintptr_t)request->cookies,
        .count = (uint32_t)request->count,
        .flags = request->is_for_returns ? RETURN_PROBE : 0,
        .process = (uint32_t)request->process,
    };
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof attributes);
}

/* Both trials name a folder, so neither attaches anything. Only a kernel that knows the link type
 * gets as far as objecting to that. The fix for threads came with a check for negative ids. */
bool links_can_be_multiple(void)
{
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                       {.code = BPF_JMP | BPF_EXIT}};
    struct bpf_prog_load_opts options = {.sz = sizeof options,
                                         .expected_attach_type = ATTACH_UPROBE_MULTI};
    int program =
        bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "MIT", nothing, G_N_ELEMENTS(nothing), &options);
    if (program < 0)
        return false;
    uint64_t offset = 0;
    struct link_request trial = {.process = getpid(), .count = 1, .offsets = &offset};
    bool is_known = create_multiple(program, "/", &trial) < 0 && errno == EBADF;
    trial.process = -1;
    bool sees_threads = create_multiple(program, "/", &trial) < 0 && errno == EINVAL;
    close(program);
    return is_known && sees_threads;
}

static int create_single(int program, const char *path, const struct link_request *request,
                         size_t index)
{
    g_autofree char *type = NULL;
    if (!g_file_get_contents("/sys/bus/event_source/devices/uprobe/type", &type, NULL, NULL)) {
        errno = ENOSYS;
        return -1;
    }
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = (uint32_t)g_ascii_strtoull(type, NULL, 10),
        .config = request->semaphores[index] << SEMAPHORE_SHIFT |
                  (request->is_for_returns ? RETURN_PROBE : 0),
        .uprobe_path = (uintptr_t)path,
        .probe_offset = request->offsets[index],
    };
    int event = (int)syscall(SYS_perf_event_open, &attributes, request->process, -1, -1,
                             PERF_FLAG_FD_CLOEXEC);
    if (event < 0)
        return -1;
    struct bpf_link_create_opts options = {.sz = sizeof options};
    options.perf_event.bpf_cookie = request->cookies[index];
    int link = bpf_link_create(program, event, BPF_PERF_EVENT, &options);
    int failure = errno;
    close(event); /* the link holds it */
    errno = failure;
    return link;
}

int links_create(const struct kernel *kernel, const struct link_request *request, GArray *links)
{
    char path[32]; /* the very file that was analysed, whatever has happened to its name */
    snprintf(path, sizeof path, "/proc/self/fd/%d", request->file);
    size_t count = kernel->has_multiple_links ? MIN(request->count, 1) : request->count;
    for (size_t i = 0; i < count; i++) {
        int link = kernel->has_multiple_links
                       ? create_multiple(kernel->probe_program, path, request)
                       : create_single(kernel->probe_program, path, request, i);
        if (link < 0)
            return errno;
        g_array_append_val(links, link);
    }
    return 0;
}

/* A pool takes no NULL, so descriptors travel as one more than they are. */
static void close_link(void *link, void *unused)
{
    (void)unused;
    close(GPOINTER_TO_INT(link) - 1);
}

GThreadPool *links_start_closer(void)
{
    g_thread_pool_set_max_unused_threads(MOST_CLOSING_THREADS);
    return g_thread_pool_new(close_link, NULL, MOST_CLOSING_THREADS, FALSE, NULL);
}

void links_close(GThreadPool *closer, GArray *links)
{
    for (guint i = 0; i < links->len; i++)
        g_thread_pool_push(closer, GINT_TO_POINTER(g_array_index(links, int, i) + 1), NULL);
    g_array_set_size(links, 0);
}

void links_finish_closer(GThreadPool *closer)
{
    g_thread_pool_free(closer, FALSE, TRUE);
}
