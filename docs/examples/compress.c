/* Four threads write blocks of text, compress them with zlib, and check the result. Run it with
 *
 *     mmrec -- ./compress && mmprof summarize
 */
#include <mmrec.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

enum {
    WORKERS = 4,
    BLOCKS = 96,
    BLOCK_SIZE = 128 * 1024,
};

struct worker {
    pthread_t thread;
    char name[24];
    size_t packed_total;
    bool failed;
    unsigned char text[BLOCK_SIZE];
    unsigned char packed[2 * BLOCK_SIZE];
    unsigned char unpacked[BLOCK_SIZE];
};

static atomic_int next_block;

static void write_text(unsigned char *text, unsigned seed)
{
    MMREC_FUNCTION();
    static const char *const words[] = {"let ",   "value ", "= ",     "parse(",  "input",
                                        "); ",    "if ",    "token ", "return ", "node",
                                        ".next ", "{ ",     "} ",     "\n"};
    const char *word = "";
    for (size_t at = 0; at < BLOCK_SIZE; at++) {
        if (!*word)
            word = words[(unsigned)rand_r(&seed) % (sizeof words / sizeof *words)];
        text[at] = (unsigned char)*word++;
    }
}

static uLong checksum(const unsigned char *text)
{
    MMREC_FUNCTION();
    return crc32(0, text, BLOCK_SIZE);
}

/* Tries three levels, and keeps the last. Returns its size, or 0. */
static size_t pack(struct worker *worker)
{
    MMREC_FUNCTION();
    static const struct {
        const char *name;
        int level;
    } levels[] = {{"deflate fast", 1}, {"deflate balanced", 4}, {"deflate thorough", 6}};

    uLongf size = 0;
    for (size_t i = 0; i < sizeof levels / sizeof *levels; i++) {
        MMREC_SCOPE_DYNAMIC(levels[i].name);
        size = sizeof worker->packed;
        if (compress2(worker->packed, &size, worker->text, BLOCK_SIZE, levels[i].level) != Z_OK)
            return 0;
    }
    return size;
}

static bool verify(struct worker *worker, size_t packed_size)
{
    MMREC_FUNCTION();
    {
        MMREC_SCOPE("inflate");
        uLongf size = sizeof worker->unpacked;
        if (uncompress(worker->unpacked, &size, worker->packed, packed_size) != Z_OK)
            return false;
    }
    return checksum(worker->unpacked) == checksum(worker->text);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    MMREC_THREAD_NAME(worker->name);
    for (int block; (block = next_block++) < BLOCKS;) {
        MMREC_SCOPE_NUMBER("block", block);
        MMREC_VALUE("blocks left", BLOCKS - 1 - block);
        write_text(worker->text, (unsigned)block);
        size_t size = pack(worker);
        worker->failed |= !verify(worker, size);
        worker->packed_total += size;
        MMREC_COUNT("bytes packed", size);
    }
    MMREC_INSTANT("out of work");
    return NULL;
}

int main(void)
{
    static struct worker workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        snprintf(workers[i].name, sizeof workers[i].name, "worker %d", i + 1);
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            return EXIT_FAILURE;
    }
    size_t packed = 0;
    bool failed = false;
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(workers[i].thread, NULL);
        packed += workers[i].packed_total;
        failed |= workers[i].failed;
    }
    printf("packed %d bytes into %zu\n", BLOCKS * BLOCK_SIZE, packed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
