/* A hit's time is read in the middle of its trap. So with no work between two hits, their distance
 * is the rest of the first trap and the start of the second: the whole cost of the first's kind. */
#include "bpf/calibration.h"

#include <sys/auxv.h>
#include <unistd.h>

enum {
    ROUNDS = 24,
    CALLS_PER_ROUND = 4, /* whose hits fit the smallest ring */
};

/* The kernel emulates a push, and steps over a load. */
void calibration_emulated(void), calibration_stepped(void);
extern const char calibration_emulated_exit[], calibration_stepped_exit[];
__asm__(".pushsection .text\n"
        ".globl calibration_emulated, calibration_emulated_exit\n"
        ".globl calibration_stepped, calibration_stepped_exit\n"
        ".hidden calibration_emulated, calibration_emulated_exit\n"
        ".hidden calibration_stepped, calibration_stepped_exit\n"
        "calibration_emulated: push %rbx\n"
        "    pop %rbx\n"
        "calibration_emulated_exit: ret\n"
        "calibration_stepped: mov (%rsp), %rax\n"
        "calibration_stepped_exit: ret\n"
        ".popsection");

struct calibration {
    const struct planner *planner;
    struct hit_queue *queue;
    GArray *distances[TRAP_KIND_COUNT];
};

static struct probe *make_probe(const struct planner *planner, const struct binary *binary,
                                uintptr_t entry, uintptr_t exit, enum trap_kind trap)
{
    const uint64_t bias = getauxval(AT_ENTRY) - binary->header.e_entry;
    const bool is_uretprobe = planner->choice.settings->uses_uretprobes;
    struct probe *probe = probe_create(PROBE_FUNCTION, "calibration", entry - bias);
    struct site *site = probe_add_site(probe, probe->address);
    site->roles = ROLE_ENTRY;
    site->trap = (uint8_t)trap;
    site = probe_add_site(probe, is_uretprobe ? probe->address : exit - bias);
    site->roles = ROLE_EXIT;
    site->trap = TRAP_RETURN;
    site->is_uretprobe = is_uretprobe;
    return probe;
}

static void take_distances(struct calibration *calibration)
{
    struct hit_batch batch = hit_queue_take(calibration->queue);
    const struct site *earlier = NULL;
    uint64_t time = 0;
    for (struct hit hit; hit_batch_next(&batch, &hit); time = hit.time) {
        const struct site *site = planner_find_site(calibration->planner, &hit);
        const uint64_t distance = hit.time - time;
        if (site && earlier)
            g_array_append_val(calibration->distances[earlier->trap], distance);
        earlier = site;
    }
    g_byte_array_unref(batch.bytes);
}

/* On a thread of its own, since the kernel follows a thread for as long as that lives. */
static void *call_repeatedly(void *context)
{
    struct calibration *calibration = context;
    kernel_side_follow(calibration->planner->kernel, getpid());
    for (int round = 0; round < ROUNDS; round++) {
        for (int call = 0; call < CALLS_PER_ROUND; call++) {
            calibration_emulated();
            calibration_stepped();
        }
        take_distances(calibration);
    }
    kernel_side_unfollow(calibration->planner->kernel, getpid());
    return NULL;
}

static int compare_distances(const void *left, const void *right)
{
    const uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;
    return (first > second) - (first < second);
}

static void run(struct linker *linker, struct calibration *calibration)
{
    struct planner *planner = linker->planner;
    struct probed_module *module = planner_open(planner, "/proc/self/exe", "mmrec");
    if (!module)
        return;
    struct probe *probes[] = {
        make_probe(planner, module->binary, (uintptr_t)calibration_emulated,
                   (uintptr_t)calibration_emulated_exit, TRAP_EMULATED),
        make_probe(planner, module->binary, (uintptr_t)calibration_stepped,
                   (uintptr_t)calibration_stepped_exit, TRAP_STEPPED),
    };
    struct shard *shard = planner_add_helpers(planner, module, probes, G_N_ELEMENTS(probes));
    struct process_image *image = process_image_create(0, getpid(), 0);
    linker_link_shard(linker, image, shard);

    GThread *thread = g_thread_try_new("calibration", call_repeatedly, calibration, NULL);
    if (thread)
        g_thread_join(thread);

    linker_unlink(linker, image);
    process_image_destroy(image);
}

bool calibration_measure(struct linker *linker, struct hit_queue *queue, uint64_t *costs)
{
    struct calibration calibration = {linker->planner, .queue = queue};
    for (size_t i = 0; i < TRAP_KIND_COUNT; i++)
        calibration.distances[i] = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    run(linker, &calibration);
    bool is_measured = true;
    for (size_t i = 0; i < TRAP_KIND_COUNT; i++) {
        g_autoptr(GArray) distances = calibration.distances[i];
        g_array_sort(distances, compare_distances);
        costs[i] = distances->len ? g_array_index(distances, uint64_t, distances->len / 2) : 0;
        is_measured &= distances->len > 0;
    }
    return is_measured;
}
