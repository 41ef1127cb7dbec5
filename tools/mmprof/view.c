/* mmprof view: serves the report's page on loopback, and opens it in the browser. */
#include <unistd.h>

#include "tools/mmprof/cli/progress_line.h"
#include "tools/mmprof/verbs.h"
#include "tools/mmprof/view/site.h"

/* Without a display, xdg-open would start a text browser, which cannot show the page. */
static const char *choose_browser(void)
{
    const char *chosen = g_getenv("BROWSER");
    if (chosen && *chosen)
        return chosen;
    return g_getenv("DISPLAY") || g_getenv("WAYLAND_DISPLAY") ? "xdg-open" : NULL;
}

/* Ctrl-C is to end the server, and not a browser that it started. */
static void leave_session(void *unused G_GNUC_UNUSED)
{
    setsid();
}

/* By convention BROWSER is a list of commands, in which %s stands for the address. */
static bool start_browser(const char *commands, const char *address, GError **error)
{
    g_auto(GStrv) list = g_strsplit(commands, ":", -1);
    for (char **command = list; *command; command++) {
        g_autoptr(GString) line = g_string_new(*command);
        if (!g_string_replace(line, "%s", address, 0))
            g_string_append_printf(line, " %s", address);
        g_auto(GStrv) words = NULL;
        g_clear_error(error);
        if (**command && g_shell_parse_argv(line->str, NULL, &words, error) &&
            g_spawn_async(NULL, words, NULL,
                          G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
                              G_SPAWN_STDERR_TO_DEV_NULL,
                          leave_session, NULL, NULL, error))
            return true;
    }
    return false;
}

static void open_browser(const struct server *server)
{
    const char *browser = choose_browser();
    g_autoptr(GError) error = NULL;
    if (!browser)
        report("there is no display; from another machine, forward the port with ssh -L");
    else if (!start_browser(browser, server_ticket(server), &error))
        report("cannot start a browser%s%s; open the address yourself, or set BROWSER",
               error ? ": " : "", error ? error->message : "");
    report("serving until Ctrl-C");
}

static bool serve(struct invocation *invocation, const struct page_request *request, uint16_t port,
                  bool opens_browser, GError **error)
{
    struct site site = {.invocation = invocation, .request = request};
    struct server *server = site_load(&site, invocation->inputs.warnings, error)
                                ? server_create(port, site_respond, &site, error)
                                : NULL;
    progress_line_stop();
    const bool is_started = server && ((puts(server_address(server)) >= 0 && fflush(stdout) == 0) ||
                                       FAIL_WITH_ERRNO(error, "write", "standard output"));
    if (is_started) {
        g_ptr_array_set_size(invocation->inputs.warnings, 0); /* The page shows them. */
        if (opens_browser)
            open_browser(server);
        server_run(server);
    }
    server_destroy(server);
    site_unload(&site);
    return is_started;
}

static bool check_options(const struct invocation *invocation, uint64_t port, GError **error)
{
    if (invocation->output_path)
        return FAIL_USAGE(error, "view writes no file; mmprof report -o FILE saves the page");
    return port <= UINT16_MAX || FAIL_USAGE(error, "--port takes a number up to %d", UINT16_MAX);
}

static bool run(struct invocation *invocation, GError **error)
{
    struct page_request request = {0};
    g_autofree char *port_text = NULL;
    gboolean stays_closed = false;
    const GOptionEntry entries[] = {
        {"no-open", 0, 0, G_OPTION_ARG_NONE, &stays_closed,
         "Only print the page's address; start no browser", NULL},
        {"port", 0, 0, G_OPTION_ARG_FILENAME, &port_text,
         "Listen on this port of 127.0.0.1 (default: any that is free)", "N"},
        PAGE_OPTION_ENTRIES(&request),
        {0},
    };
    uint64_t port = 0;
    const bool is_served = invocation_parse(invocation, entries, error) &&
                           option_parse_number("--port", port_text, 0, &port, error) &&
                           check_options(invocation, port, error) &&
                           serve(invocation, &request, (uint16_t)port, !stays_closed, error);
    g_free(request.title);
    return is_served;
}

const struct verb view_verb = {
    .name = "view",
    .purpose = "Open a run, or what changed between two, in the browser",
    .examples = "  mmprof view\n"
                "  mmprof view mmrec.data.old mmrec.data\n"
                "  mmprof view --no-open --port 8400 perf.data\n",
    .operands = "[INPUT... | BEFORE AFTER]",
    .run = run,
};
