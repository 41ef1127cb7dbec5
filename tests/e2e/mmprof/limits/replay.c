/* replay PROFILE PID: records the events on standard input through the handle API. Each is a line,
 * with names in hexadecimal:
 *
 *     Scope|unfinished|Instant|Value|Count|name THREAD FIRST SECOND LABEL[,ARGUMENT]... */
#include <glib.h>
#include <mmrec.h>
#include <stdio.h>

static char *decode(char *text)
{
    size_t length = strlen(text) / 2;
    for (size_t i = 0; i < length; i++)
        text[i] =
            (char)(g_ascii_xdigit_value(text[2 * i]) << 4 | g_ascii_xdigit_value(text[2 * i + 1]));
    text[length] = '\0';
    return text;
}

/* Every third goes by way of a virtual id. */
static mmrec_string store_call(struct mmrec_profiler *profiler, const char *names)
{
    static mmrec_string calls;
    g_auto(GStrv) texts = g_strsplit(names, ",", 8);
    mmrec_string ids[8] = {mmrec_string_create(profiler, "")};
    size_t count = 0;
    for (; texts[count]; count++)
        ids[count] = mmrec_string_create(profiler, decode(texts[count]));
    mmrec_string call =
        count > 1 ? mmrec_string_with_arguments(profiler, ids[0], ids + 1, count - 1) : ids[0];
    return ++calls % 3 || mmrec_string_map(profiler, &calls, 1, call) ? call : calls;
}

static int record(struct mmrec_profiler *profiler, char **words)
{
    const char *type = words[0];
    const uint64_t first = g_ascii_strtoull(words[2], NULL, 10);
    const int64_t second = g_ascii_strtoll(words[3], NULL, 10);
    struct mmrec_event event = {.thread = (uint32_t)g_ascii_strtoull(words[1], NULL, 10)};
    if (g_str_equal(type, "name"))
        return mmrec_record_thread_name(profiler, event.thread, decode(words[4]));
    event.id = store_call(profiler, words[4]);
    event.kind = mmrec_string_create(profiler, g_str_equal(type, "unfinished") ? "Scope" : type);
    if (g_str_equal(type, "Scope"))
        return mmrec_record_interval(profiler, &event, first, (uint64_t)second);
    if (g_str_equal(type, "unfinished"))
        return mmrec_record_unfinished(profiler, &event, first, (uint64_t)second);
    if (g_str_equal(type, "Instant"))
        return mmrec_record_instant(profiler, &event, first);
    return mmrec_record_integer(profiler, &event, second, first);
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    const struct mmrec_options options = {
        .size = sizeof options,
        .flags = MMREC_GIVEN_TIMES,
        .program = "app",
        .process_id = g_ascii_strtoull(arguments[2], NULL, 10),
        .monotonic_start = 1000,
        .start_time = 1000,
    };
    struct mmrec_profiler *profiler = NULL;
    int error = mmrec_profiler_open(&profiler, arguments[1], &options);
    char *line = NULL;
    for (size_t room = 0; !error && getline(&line, &room, stdin) > 0;) {
        g_auto(GStrv) words = g_strsplit(g_strdelimit(line, "\n", '\0'), " ", 5);
        error = record(profiler, words);
    }
    free(line);
    return mmrec_profiler_close(profiler) || error;
}
