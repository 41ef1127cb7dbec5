/* Calls mmprof's own main(), with its standard streams led into memory. */
#include "tests/fuzz/in_process.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int mmprof_main(int count, char **words);

struct capture {
    GString *text;
    FILE *file; /* NULL once it is closed, as mmprof does with its output */
};

static ssize_t take_bytes(void *context, const char *bytes, size_t size)
{
    g_string_append_len(((struct capture *)context)->text, bytes, (gssize)size);
    return (ssize_t)size;
}

static int note_close(void *context)
{
    ((struct capture *)context)->file = NULL;
    return 0;
}

static FILE *capture_start(struct capture *capture)
{
    const cookie_io_functions_t functions = {.write = take_bytes, .close = note_close};
    capture->text = g_string_new(NULL);
    return capture->file = fopencookie(capture, "w", functions);
}

static GString *capture_end(struct capture *capture)
{
    if (capture->file)
        fclose(capture->file);
    return capture->text;
}

void in_process_run(struct in_process *run, char *const *words)
{
    g_autoptr(GPtrArray) line = g_ptr_array_new();
    g_ptr_array_add(line, "mmprof");
    do
        g_ptr_array_add(line, *words);
    while (*words++);

    FILE *const real_output = stdout, *const real_messages = stderr;
    struct capture output, messages;
    stdout = capture_start(&output);
    stderr = capture_start(&messages);
    run->status = mmprof_main((int)line->len - 1, (char **)line->pdata);
    stdout = real_output;
    stderr = real_messages;
    run->output = capture_end(&output);
    run->messages = capture_end(&messages);
}

void in_process_finish(struct in_process *run)
{
    g_string_free(run->output, TRUE);
    g_string_free(run->messages, TRUE);
}

/* Truncating to nothing first would make some file systems write to the disk at each close. */
void save_bytes(const char *path, const void *bytes, size_t size)
{
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (write(file, bytes, size) != (ssize_t)size || ftruncate(file, (off_t)size) != 0)
        g_error("cannot write %s", path);
    close(file);
}
