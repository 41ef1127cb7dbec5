#include "tools/record/service/board.h"

#include <glob.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "recorder/os/system.h"
#include "recorder/store/service_protocol.h"
#include "tools/record/base/message.h"
#include "tools/record/missing/missing_profile.h"

enum {
    SETTLING_MICROSECONDS = 50000
};

struct board {
    char *path;
    struct mmrec_board *shared;
};

/* Those of mmrecs that were killed. A board is marked as in use before it gets its size. */
static void remove_stale_boards(void)
{
    glob_t found;
    if (glob(MMREC_BOARD_PREFIX "[0-9a-f]*", GLOB_NOSORT, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const int file = mmrec_system_open(found.gl_pathv[i], O_RDONLY | O_NONBLOCK);
        struct mmrec_file_status status;
        if (file >= 0 && mmrec_system_status(file, &status) == 0 && status.owner == geteuid() &&
            status.size == sizeof(struct mmrec_board) && !mmrec_system_is_in_use(file))
            unlink(found.gl_pathv[i]);
        mmrec_system_close(file);
    }
    globfree(&found);
}

struct board *board_create(uint64_t id)
{
    remove_stale_boards();
    g_autofree char *path = g_strdup_printf(MMREC_BOARD_PATH, id);
    const int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return NULL;
    mmrec_system_mark_in_use(file); /* for as long as it is mapped */
    const size_t size = sizeof(struct mmrec_board);
    void *shared = mmrec_system_allocate(file, 0, size) == 0
                       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    close(file);
    if (shared == MAP_FAILED) {
        unlink(path);
        return NULL;
    }
    struct board *board = g_new(struct board, 1);
    *board = (struct board){g_steal_pointer(&path), shared};
    return board;
}

void board_destroy(struct board *board)
{
    if (!board)
        return;
    unlink(board->path);
    mmrec_system_unmap(board->shared, sizeof *board->shared);
    g_free(board->path);
    g_free(board);
}

struct mmrec_budget *board_budget(struct board *board)
{
    return board ? &board->shared->budget : NULL;
}

/* The marks of processes that still run come and go. Other threads of the killed one may have been
 * asleep, so any call is a better guess than futex. */
static char *find_unfinished_call(const struct mmrec_board *board)
{
    uint32_t changes[MMREC_CALL_MARK_COUNT];
    for (size_t i = 0; i < MMREC_CALL_MARK_COUNT; i++)
        changes[i] = board->marks[i].changes;
    g_usleep(SETTLING_MICROSECONDS);
    char *found = NULL;
    for (size_t i = 0; i < MMREC_CALL_MARK_COUNT; i++) {
        const struct mmrec_call_mark *mark = &board->marks[i];
        if (changes[i] % 2 && mark->changes == changes[i] &&
            (!found || strcmp(found, "futex") == 0)) {
            g_free(found);
            found = g_strndup(mark->name, sizeof mark->name);
        }
    }
    return found;
}

static void report_refused_call(const struct mmrec_board *board, int status)
{
    /* A shell passes a signal on as 128 more. */
    if (WIFSIGNALED(status) ? WTERMSIG(status) != SIGSYS : WEXITSTATUS(status) != 128 + SIGSYS)
        return;
    g_autofree char *call = find_unfinished_call(board);
    if (call)
        say("a seccomp filter killed the program in %s, a system call that recording needs; "
            "allow that call, or turn the filter off while you record",
            call);
}

bool board_report(const struct board *board, const struct session *session)
{
    if (!board)
        return true;
    report_refused_call(board->shared, session->status);
    const uint32_t count = board->shared->failure_count;
    for (uint32_t i = 0; i < MIN(count, MMREC_MOST_FAILURES); i++) {
        const struct mmrec_failure *failure = &board->shared->failures[i];
        const pid_t process = (pid_t)failure->process_id;
        g_autofree char *program = g_strndup(failure->program, sizeof failure->program);
        g_autofree char *cause = g_strndup(failure->cause, sizeof failure->cause);
        g_autoptr(GError) error = NULL;
        if (process && !missing_profile_add(session, process, program, cause, true, &error))
            say("%s", error->message);
    }
    if (count > MMREC_MOST_FAILURES)
        say("%" PRIu32 " more processes could not record", count - MMREC_MOST_FAILURES);
    return !count;
}
