/* --list plans the probes as a recording would, and prints the plan. */
#include "tools/record/probes/listing.h"

#include <stdio.h>

#include "analyzers/text/escape.h"
#include "tools/record/base/message.h"
#include "tools/record/probes/diagnostics.h"

static bool find_modules(const struct record_request *request, struct process_image *image,
                         struct planner *planner, GError **error)
{
    if (request->process) {
        process_image_identify(image, planner);
        process_image_find_modules(image, planner);
        return image->program ||
               FAIL(error, ESRCH,
                    "cannot read the program of process %d; check the id, or run mmrec with sudo",
                    request->process);
    }
    g_autofree char *path = g_find_program_in_path(request->command[0]);
    image->program = planner_open_path(planner, path);
    process_image_foresee_modules(image, planner);
    return image->program || FAIL(error, ENOEXEC,
                                  "cannot list the functions of %s: it is not a readable ELF file; "
                                  "name the program that it runs",
                                  request->command[0]);
}

static void append_probes(GString *text, const struct probed_module *module)
{
    for (guint i = 0; i < module->probes->len; i++) {
        const struct probe *probe = module->probes->pdata[i];
        if (probe->refusal)
            continue;
        escape_terminal(text, probe->label);
        g_string_append_c(text, '\t');
        escape_terminal(text, module->binary->path);
        g_string_append_c(text, '\n');
    }
}

static bool list(struct planner *planner, const struct probed_module *program)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < planner->modules->len; i++) {
        planner_choose(planner, planner->modules->pdata[i]);
        append_probes(text, planner->modules->pdata[i]);
    }
    escape_ci_commands(text, true);
    bool is_printed = fputs(text->str, stdout) >= 0 && fflush(stdout) == 0;
    diagnostics_report_plan(planner);
    if (!text->len)
        say("nothing would be probed in %s or its libraries; the programs that it starts and the "
            "libraries that it opens later are searched only in a real run",
            program->name);
    return is_printed;
}

bool listing_print(const struct record_request *request, GError **error)
{
    if (probe_settings_name_nothing(&request->probes))
        return FAIL(error, EINVAL,
                    "--list needs functions to look for, since without any the samples choose them "
                    "as the program runs; add -f '*' to list them all");
    struct planner planner;
    struct process_image *image = process_image_create(0, request->process, 0);
    const bool is_done = planner_init(&planner, &request->probes, error) &&
                         find_modules(request, image, &planner, error) &&
                         list(&planner, image->program);
    process_image_destroy(image);
    planner_finish(&planner);
    return is_done;
}
