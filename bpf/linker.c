#include "bpf/linker.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/kernel_side.h"

/* A link holds probes in one process, until the link is closed or mmrec dies. It is made through
 * uprobe_multi, or else through one perf event for each probe. The system calls are made
 * directly, since libbpf 1.1 does not know uprobe_multi. */

struct link_request {
    pid_t process;
    int file; /* a descriptor of the executable or library */
    bool is_for_returns;
    size_t count;
    const uint64_t *offsets, *semaphores, *cookies;
};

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

/* Both trial links name a folder, so neither attaches anything. Only a kernel that knows
 * uprobe_multi gets as far as refusing the folder, with EBADF. The kernel's fix for threads came
 * with EINVAL for a negative process id. */
bool linker_has_uprobe_multi(void)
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

/* Appends the descriptors that hold the probes to links, also those made before a failure.
 * Returns 0 or an errno. */
static int links_create(const struct kernel_side *kernel, const struct link_request *request,
                        GArray *links)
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

GThreadPool *linker_start_closer(void)
{
    g_thread_pool_set_max_unused_threads(MOST_CLOSING_THREADS);
    return g_thread_pool_new(close_link, NULL, MOST_CLOSING_THREADS, FALSE, NULL);
}

/* Empties links. */
static void links_close(GThreadPool *closer, GArray *links)
{
    for (guint i = 0; i < links->len; i++)
        g_thread_pool_push(closer, GINT_TO_POINTER(g_array_index(links, int, i) + 1), NULL);
    g_array_set_size(links, 0);
}

void linker_finish_closer(GThreadPool *closer)
{
    g_thread_pool_free(closer, FALSE, TRUE);
}

/* The links of an image */

enum {
    KERNEL_ENOTSUPP = 524
};

struct linking {
    struct process_image *image;
    struct linker *linker;
    const struct binary *binary;
    GArray *links;
};

static int link_sites(const struct linking *linking, struct probe **probes, size_t count,
                      bool is_for_returns, GArray *links)
{
    g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) semaphores = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) cookies = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint32_t serial = ++linking->linker->last_serial;
    for (size_t i = 0; i < count; i++) {
        for (guint j = 0; j < probes[i]->sites->len; j++) {
            const struct site *site = &g_array_index(probes[i]->sites, struct site, j);
            uint64_t offset, cookie = COOKIE(site->number, serial);
            if (site->is_uretprobe != is_for_returns ||
                !binary_address_to_offset(linking->binary, site->address, &offset))
                continue;
            g_array_append_val(offsets, offset);
            g_array_append_val(semaphores, site->semaphore);
            g_array_append_val(cookies, cookie);
        }
    }
    struct link_request request = {
        .process = linking->image->process,
        .file = linking->binary->descriptor,
        .is_for_returns = is_for_returns,
        .count = offsets->len,
        .offsets = (void *)offsets->data,
        .semaphores = (void *)semaphores->data,
        .cookies = (void *)cookies->data,
    };
    return links_create(linking->linker->planner->kernel, &request, links);
}

/* One instruction that the kernel refuses fails a whole link, so halving finds its function. */
static void link_probes(const struct linking *linking, struct probe **probes, size_t count)
{
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(int));
    int failure = link_sites(linking, probes, count, true, links);
    if (!failure)
        failure = link_sites(linking, probes, count, false, links);
    if (!failure) {
        g_array_append_vals(linking->links, links->data, links->len);
        return;
    }
    links_close(linking->linker->closer, links);
    if (failure == ESRCH)
        return;
    if (failure != KERNEL_ENOTSUPP && failure != ENOTSUP && failure != ENOEXEC &&
        failure != EINVAL) {
        linking->image->failure = failure;
    } else if (count == 1) {
        probes[0]->refusal = g_strdup("the kernel refuses to probe one of its instructions");
    } else {
        link_probes(linking, probes, count / 2);
        link_probes(linking, probes + count / 2, count - count / 2);
    }
}

static void await_closing(struct linker *linker)
{
    linker_finish_closer(linker->closer);
    linker->closer = linker_start_closer();
}

/* The new link is there before the old one goes, so that no call slips through. */
void linker_link_shard(struct linker *linker, struct process_image *image, struct shard *shard)
{
    g_autoptr(GPtrArray) probes = g_ptr_array_new();
    for (guint i = 0; i < shard->probes->len; i++) {
        struct probe *probe = shard->probes->pdata[i];
        if (!probe->refusal && !planner_is_hot(linker->planner, probe))
            g_ptr_array_add(probes, probe);
    }
    /* A probe on the earlier version would lend its copy of an instruction to this one. */
    if (shard->module->has_overwritten)
        await_closing(linker);
    shard->module->has_overwritten = false;
    struct linking linking = {image, linker, shard->module->binary,
                              g_array_new(FALSE, FALSE, sizeof(int))};
    link_probes(&linking, (struct probe **)probes->pdata, probes->len);
    linker->shard_links += probes->len > 0;
    GArray *old = g_hash_table_lookup(image->links, shard);
    if (old)
        links_close(linker->closer, old);
    g_hash_table_insert(image->links, shard, linking.links);
}

static void ensure_link(struct linker *linker, struct process_image *image, struct shard *shard)
{
    if (shard->probes->len && !g_hash_table_contains(image->links, shard))
        linker_link_shard(linker, image, shard);
}

/* Returns whether any link was made. */
static bool link_module(struct linker *linker, struct process_image *image,
                        struct probed_module *module)
{
    planner_choose(linker->planner, module);
    if (!module->probes->len)
        return false;
    if (!g_ptr_array_find(image->modules, module, NULL))
        g_ptr_array_add(image->modules, module);
    guint earlier = g_hash_table_size(image->links);
    for (guint i = 0; i < module->shards->len; i++)
        ensure_link(linker, image, module->shards->pdata[i]);
    return g_hash_table_size(image->links) > earlier;
}

/* The kernel ties a probe to an inode and an offset, and keeps a copy of the instruction. So the
 * probes of a library that was closed must be gone before a new version is written over it. */
static void unlink_unmapped(struct linker *linker, struct process_image *image)
{
    guint earlier = g_hash_table_size(image->links);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, image->links);
    for (void *shard, *links; g_hash_table_iter_next(&iterator, &shard, &links);) {
        if (!g_hash_table_contains(image->mapped, ((struct shard *)shard)->module)) {
            links_close(linker->closer, links);
            g_hash_table_iter_remove(&iterator);
        }
    }
    if (g_hash_table_size(image->links) < earlier)
        await_closing(linker);
}

bool linker_link(struct linker *linker, struct process_image *image)
{
    unlink_unmapped(linker, image);
    guint count;
    g_autofree struct probed_module **modules =
        (struct probed_module **)g_hash_table_get_keys_as_array(image->mapped, &count);
    for (guint i = 0; i < count; i++)
        ensure_link(linker, image, modules[i]->loader);
    bool has_new_probes = false;
    for (guint i = 0; i < count; i++)
        has_new_probes |= link_module(linker, image, modules[i]);
    for (guint i = 0; image->modules->len && i < count; i++)
        ensure_link(linker, image, modules[i]->unwinding);
    return has_new_probes;
}

void linker_unlink(struct linker *linker, struct process_image *image)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, image->links);
    for (void *links; g_hash_table_iter_next(&iterator, NULL, &links);)
        links_close(linker->closer, links);
    g_hash_table_remove_all(image->links);
}
