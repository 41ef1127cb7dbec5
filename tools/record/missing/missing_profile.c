#include "tools/record/missing/missing_profile.h"

#include "counters/clock.h"
#include "recorder/offline/builder.h"
#include "tools/record/base/folder.h"
#include "tools/record/base/message.h"

bool missing_profile_add(const struct session *session, pid_t process, const char *program,
                         const char *cause, bool tells_user, GError **error)
{
    g_autofree char *name = g_path_get_basename(program);
    g_autofree char *explanation =
        g_strdup_printf("the intervals of %s (process %d) are missing: %s", name, process, cause);
    if (tells_user)
        say("%s", explanation);
    const struct builder_process identity = {.program = name,
                                             .counter = session->request->counter,
                                             .id = (uint32_t)process,
                                             .monotonic_start = mmrec_monotonic_now()};
    struct builder *builder;
    int failure = builder_create(&builder, session->folder, &identity);
    builder_describe(builder, MM_FACT_COSTS, MM_COSTS_MISSING);
    builder_add_doubt(builder, BUILDER_INCOMPLETE, explanation);
    failure = failure ? failure : builder_close(builder);
    if (failure)
        folder_mark_missing(session->folder, &identity);
    return !failure ||
           FAIL(error, -failure, "cannot note in %s that %s (process %d) is missing: %s",
                session->folder, name, process, builder_explain(failure));
}
