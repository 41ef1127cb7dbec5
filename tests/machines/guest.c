/* The first process of the emulated arm64 guest. Runs each line of /commands as an ordinary user,
 * prints the files under /out in hexadecimal, and powers off. A line has a value for
 * perf_event_paranoid, and then the words of a command. */
#include <ftw.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/wait.h>
#include <termios.h>

#include "tests/e2e/programs/scenario.h"

enum {
    MOST_WORDS = 32,
    NOBODY = 65534
};

static void run(char *line)
{
    char *words[MOST_WORDS + 1] = {strtok(line, " \n")};
    for (int i = 1; i < MOST_WORDS && words[i - 1]; i++)
        words[i] = strtok(NULL, " \n");
    REQUIRE(words[0] && words[1]);
    FILE *setting = fopen("/proc/sys/kernel/perf_event_paranoid", "w");
    REQUIRE(setting && fputs(words[0], setting) >= 0 && fclose(setting) == 0);
    if (fork() == 0) {
        REQUIRE(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
        REQUIRE(execv(words[1], words + 1) == 0);
    }
    int status;
    REQUIRE(wait(&status) > 0);
    printf("status %d\n", status);
    fflush(stdout);
}

static int print_file(const char *path, const struct stat *status, int kind)
{
    (void)status;
    if (kind != FTW_F)
        return 0;
    FILE *file = fopen(path, "rb");
    REQUIRE(file);
    printf("file %s ", path);
    for (int byte; (byte = getc(file)) != EOF;)
        printf("%02x", byte);
    announce("");
    return fclose(file);
}

int main(void)
{
    REQUIRE(mount("proc", "/proc", "proc", 0, NULL) == 0);
    REQUIRE(mount("sysfs", "/sys", "sysfs", 0, NULL) == 0);
    REQUIRE(mount("devtmpfs", "/dev", "devtmpfs", 0, NULL) == 0);
    FILE *commands = fopen("/commands", "re");
    REQUIRE(commands);
    for (char line[512]; fgets(line, sizeof line, commands);)
        run(line);
    REQUIRE(ftw("/out", print_file, 8) == 0);
    tcdrain(STDOUT_FILENO);
    return reboot(RB_POWER_OFF);
}
