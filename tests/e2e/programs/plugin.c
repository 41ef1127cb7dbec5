/* An instrumented library for loader.c. */
#include <mmrec.h>

void work(void)
{
    for (int i = 0; i < 20000; i++) {
        MMREC_SCOPE("in plugin");
    }
}

void leave_open(void)
{
    struct mmrec_profiler *profiler;
    if (mmrec_profiler_open(&profiler, "plugin.mm_profdata", NULL))
        return;
    mmrec_string text = mmrec_string_create(profiler, "left open");
    for (uint64_t time = 0; time < 20000; time++)
        mmrec_record_interval(profiler, &(struct mmrec_event){text, text, 1}, time, time + 1);
}
