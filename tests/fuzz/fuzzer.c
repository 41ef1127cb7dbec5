/* One libFuzzer program for all targets:
 *
 *     fuzzer --target=NAME [--seconds=CPU_TIME] [libFuzzer's options] [FOLDER or FILE]... */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "tests/fuzz/targets.h"

static const struct {
    const char *name;
    target *run;
} targets[] = {
    {"profile", fuzz_profile},           {"samples", fuzz_samples},
    {"side_file", fuzz_side_file},       {"baseline", fuzz_baseline},
    {"filters", fuzz_filters},           {"elf", fuzz_elf},
    {"line_tables", fuzz_line_tables},   {"tracing_data", fuzz_tracing_data},
    {"eventheader", fuzz_eventheader},   {"jitdump", fuzz_jitdump},
    {"ring_file", fuzz_ring_file},       {"sums", fuzz_sums},
    {"symbol_lists", fuzz_symbol_lists},
};

static target *chosen;

__attribute__((section("__libfuzzer_extra_counters"), aligned(64))) static uint8_t outcomes[4096];

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *find_option(char **words, const char *prefix)
{
    while (*words && !g_str_has_prefix(*words, prefix))
        words++;
    return *words ? *words + strlen(prefix) : NULL;
}

/* libFuzzer's own limit is on the wall clock, of which a busy machine gives it only a part. It ends
 * in good order on SIGUSR1. */
static void limit_cpu_time(long seconds)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    timer_t timer;
    if (timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) != 0 ||
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = MAX(seconds, 1)}, NULL))
        g_error("cannot set a timer");
}

/* libFuzzer passes over options that start with two dashes. */
int LLVMFuzzerInitialize(int *count G_GNUC_UNUSED, char ***words)
{
    const char *seconds = find_option(*words, "--seconds=");
    if (seconds)
        limit_cpu_time(strtol(seconds, NULL, 10));
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
        if (g_strcmp0(find_option(*words, "--target="), targets[i].name) == 0)
            chosen = targets[i].run;
    if (!chosen) {
        fputs("fuzzer: name a target, or use ./dev fuzz\n", stderr);
        exit(2);
    }
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    outcomes[g_bit_storage(size)] = 1;
    chosen(data, size);
    return 0;
}

size_t choose(const uint8_t *data, size_t size, size_t count)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    return (g_bytes_hash(bytes) * UINT64_C(0x9E3779B97F4A7C15) >> 32) % count;
}

void note_outcome(const char *text)
{
    unsigned hash = 0;
    for (; *text && *text != '\'' && *text != '"'; text++)
        hash = g_ascii_isdigit(*text) ? hash : hash * 33 + (unsigned char)*text;
    outcomes[hash % sizeof outcomes] = 1;
}
