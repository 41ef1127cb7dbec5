/* The only process of the emulated arm64 guest. Records loops on threads and in a forked child,
 * prints the profiles in hexadecimal, and powers off. */
#include <glob.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/wait.h>
#include <termios.h>

#include "tests/e2e/programs/loops.h"
#include "tests/e2e/programs/scenario.h"

static void record(void)
{
    char message[256];
    struct mmrec_options options = {.size = sizeof options,
                                    .counter = "instructions:u",
                                    .error = message,
                                    .error_size = sizeof message};
    if (setuid(65534) != 0 || mmrec_start("/out", &options) != 0) {
        puts(message);
        return;
    }
    run_threads(8, run_loops, NULL);
    if (fork() == 0)
        run_loops(NULL);
    wait(NULL);
}

static void print_profile(const char *path)
{
    FILE *file = fopen(path, "rb");
    printf("profile ");
    for (int byte; (byte = getc(file)) != EOF;)
        printf("%02x", byte);
    announce("");
    fclose(file);
}

int main(void)
{
    /* Debian's kernels keep perf events from ordinary users. */
    REQUIRE(mount("proc", "/proc", "proc", 0, NULL) == 0);
    FILE *setting = fopen("/proc/sys/kernel/perf_event_paranoid", "w");
    REQUIRE(setting && fputs("2", setting) >= 0 && fclose(setting) == 0);
    if (fork() == 0) {
        record();
        return 0;
    }
    wait(NULL);

    glob_t found = {0};
    glob("/out/*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        print_profile(found.gl_pathv[i]);
    tcdrain(STDOUT_FILENO);
    return reboot(RB_POWER_OFF);
}
