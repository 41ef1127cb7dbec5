/* A JIT compiler in miniature. It runs two functions, and tells of them in a jitdump or, given an
 * argument, in a perf map. In the jitdump, `second` takes the place from which `first` has moved.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    ROOM = 1024,
    ROUNDS = 1000000
};

__attribute__((section("pattern"), used)) static void count_down(volatile long *left)
{
    while (*left)
        --*left;
}
extern const char __start_pattern[], __stop_pattern[];

static int dump;

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void put(const void *data, size_t size)
{
    if (write(dump, data, size) != (ssize_t)size)
        _exit(1);
}

static void put_record(uint32_t type, const uint64_t *words, size_t count, size_t tail)
{
    const uint32_t head[] = {type, (uint32_t)(24 + 8 * count + tail)};
    const uint32_t ids[] = {(uint32_t)getpid(), (uint32_t)getpid()};
    const uint64_t time = read_clock(CLOCK_MONOTONIC);
    put(head, sizeof head);
    put(&time, sizeof time);
    put(ids, sizeof ids);
    put(words, 8 * count);
}

static void load(const char *code, const char *name, uint64_t index)
{
    const uint64_t words[] = {(uintptr_t)code, (uintptr_t)code, ROOM, index};
    put_record(0, words, 4, strlen(name) + 1 + ROOM);
    put(name, strlen(name) + 1);
    put(code, ROOM);
}

/* Prints when it began, so that the samples can be told apart. */
static void run(char *code, const char *name)
{
    memcpy(code, __start_pattern, (size_t)((uintptr_t)__stop_pattern - (uintptr_t)__start_pattern));
    __builtin___clear_cache(code, code + ROOM);
    printf("%llu %s\n", (unsigned long long)read_clock(CLOCK_MONOTONIC), name);
    const uint64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 20000000;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
        ((void (*)(volatile long *))code)(&(volatile long){ROUNDS});
}

int main(int count, char **arguments)
{
    (void)arguments;
    char *code = mmap(NULL, (size_t)2 * ROOM, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof path, count > 1 ? "/tmp/perf-%d.map" : "jit-%d.dump", getpid());
    dump = open(path, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
    if (code == MAP_FAILED || dump < 0)
        return 1;
    printf("%s\n", path);
    if (count > 1) {
        dprintf(dump, "%p %x first\n%p %x second\n", code, ROOM, code + ROOM, ROOM);
        run(code, "first");
        run(code + ROOM, "second");
        return 0;
    }
    const uint32_t header[10] = {0x4A695444, 1, sizeof header, 0, 0, (uint32_t)getpid()};
    put(header, sizeof header);
    if (mmap(NULL, sizeof header, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED)
        return 1;
    load(code, "first", 1);
    run(code, "first");
    const uintptr_t moved = (uintptr_t)code + ROOM;
    put_record(1, (const uint64_t[]){moved, (uintptr_t)code, moved, ROOM, 1}, 5, 0);
    load(code, "second", 2);
    run(code, "second");
    run(code + ROOM, "first");
    return 0;
}
