/* The first process of an emulated guest. Runs each line of /commands, prints the files under /out
 * in hexadecimal, and powers off. A line has a user's id, a value for perf_event_paranoid or "-"
 * for the kernel's default, and then the words of a command. */
#include <ftw.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/wait.h>
#include <termios.h>

#include "tests/e2e/programs/scenario.h"

#define PARANOIA "/proc/sys/kernel/perf_event_paranoid"

enum {
    MOST_WORDS = 48
};

static void run(char *line, const char *default_paranoia)
{
    char *words[MOST_WORDS + 1] = {strtok(line, " \n")};
    for (int i = 1; i < MOST_WORDS && words[i - 1]; i++)
        words[i] = strtok(NULL, " \n");
    REQUIRE(words[0] && words[1] && words[2]);
    const char *paranoia = strcmp(words[1], "-") == 0 ? default_paranoia : words[1];
    FILE *setting = fopen(PARANOIA, "w");
    REQUIRE(setting && fputs(paranoia, setting) >= 0 && fclose(setting) == 0);
    if (fork() == 0) {
        const uid_t user = (uid_t)strtoul(words[0], NULL, 10);
        REQUIRE(setgid(user) == 0 && setuid(user) == 0);
        REQUIRE(execv(words[2], words + 2) == 0);
    }
    int status;
    REQUIRE(wait(&status) > 0);
    printf("status %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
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
    char paranoia[16];
    FILE *setting = fopen(PARANOIA, "re"), *commands = fopen("/commands", "re");
    REQUIRE(setting && fgets(paranoia, sizeof paranoia, setting) && commands);
    announce("booted");
    for (char line[512]; fgets(line, sizeof line, commands);)
        run(line, paranoia);
    REQUIRE(ftw("/out", print_file, 8) == 0);
    tcdrain(STDOUT_FILENO);
    return reboot(RB_POWER_OFF);
}
