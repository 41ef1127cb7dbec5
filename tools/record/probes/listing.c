/* mmrec --list: shows what would be probed. It needs no privileges. */
#include <stdio.h>

#include "analyzers/escape.h"
#include "tools/record/message.h"
#include "tools/record/probes/findings.h"
#include "tools/record/probes/probing.h"

static bool find_modules(const struct request *request, struct image *image,
                         struct planner *planner)
{
    if (request->process) {
        image_identify(image, planner);
        image_find_modules(image, planner);
        if (!image->program)
            say("cannot read the program of process %d; check the id, or run mmrec with sudo",
                request->process);
        return image->program;
    }
    g_autofree char *path = g_find_program_in_path(request->command[0]);
    image->program = planner_open_path(planner, path);
    image_foresee_modules(image, planner);
    if (!image->program)
        say("cannot list the functions of %s: it is not a readable ELF file; name the program "
            "that it runs",
            request->command[0]);
    return image->program;
}

static void append_probes(GString *text, const struct module *module)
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

static bool list(struct planner *planner, const struct module *program)
{
    if (planner->choice.is_automatic && program->uses_mmrec) {
        say("%s has scopes of its own, so nothing is probed without -f", program->name);
        return true;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < planner->modules->len; i++)
        if (planner_choose(planner, planner->modules->pdata[i], program))
            append_probes(text, planner->modules->pdata[i]);
    bool is_printed = fputs(text->str, stdout) >= 0 && fflush(stdout) == 0;
    findings_report_plan(planner);
    if (!text->len)
        say("nothing would be probed in %s or its libraries; the programs that it starts and the "
            "libraries that it opens later are searched only in a real run",
            program->name);
    return is_printed;
}

int probing_list(const struct request *request)
{
    struct planner planner;
    struct image *image = image_create(0, request->process, 0);
    g_autoptr(GError) error = NULL;
    bool is_done = planner_init(&planner, &request->probes, &error) &&
                   find_modules(request, image, &planner) && list(&planner, image->program);
    if (error)
        say("%s", error->message);
    image_destroy(image);
    planner_finish(&planner);
    return is_done ? 0 : EXIT_OWN_FAILURE;
}
