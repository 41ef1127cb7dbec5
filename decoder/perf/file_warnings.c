/* What a user must be told about a perf.data file as a whole. */
#include "decoder/perf/file_warnings.h"

void perf_findings_add_sample(struct perf_findings *findings, const struct perf_record *record)
{
    GArray *counts = findings->sample_counts;
    if (record->event->number >= counts->len)
        g_array_set_size(counts, record->event->number + 1);
    g_array_index(counts, uint64_t, record->event->number)++;
    if (!findings->first_sampled || record->event->number < findings->first_sampled->number)
        findings->first_sampled = record->event;
    findings->has_untimed_samples |= !record->has_time;
}

/* A walk that went astray can also reach the limit, but not in code. */
void perf_findings_add_stack(struct perf_findings *findings, const struct perf_chain *chain)
{
    findings->cut_stacks += chain->is_at_frame_limit;
}

void perf_findings_add_problem(struct perf_findings *findings, struct perf_contents *contents,
                               const struct perf_record *record, const char *cause)
{
    const char *what = record->type == RECORD_SAMPLE && record->event
                           ? record->event->name
                           : perf_record_type_name(record->type);
    if (++findings->undecodable <= PERF_REPORTED_PROBLEM_LIMIT)
        perf_contents_warn(contents, PERF_PROBLEM_FORMAT, what ? what : "unknown", record->offset,
                           cause);
}

static void add_fact(struct perf_contents *contents, const char *key, const char *text)
{
    if (!text)
        return;
    const struct fact fact = {key, perf_contents_keep(contents, text), false};
    g_array_append_val(contents->facts, fact);
}

/* Returns the number of samples of all the events. */
static uint64_t list_events(const struct perf_findings *findings, const struct perf_file *file,
                            GString *list)
{
    const GArray *counts = findings->sample_counts;
    uint64_t total = 0;
    for (unsigned i = 0; i < file->events->len; i++) {
        const struct perf_event *event = perf_file_event(file, i);
        const uint64_t count = i < counts->len ? g_array_index(counts, uint64_t, i) : 0;
        if (count || !perf_event_is_dummy(event))
            g_string_append_printf(list, "%s%s (%" PRIu64 ")", list->len ? ", " : "", event->name,
                                   count);
        total += count;
    }
    return total;
}

static const char *name_clock(int32_t clock)
{
    return clock == PERF_CLOCK_OWN         ? "perf"
           : clock == PERF_CLOCK_MONOTONIC ? "monotonic"
           : clock == PERF_CLOCK_REALTIME  ? "realtime"
                                           : "other";
}

static void warn(const struct perf_findings *findings, struct perf_contents *contents,
                 const struct perf_file *file)
{
    if (file->why_incomplete)
        perf_contents_warn(contents, "incomplete: %s; showing what it holds", file->why_incomplete);
    if (findings->undecodable > PERF_REPORTED_PROBLEM_LIMIT)
        perf_contents_warn(contents, "cannot decode %" PRIu64 " more; mmprof dump shows each",
                           findings->undecodable - PERF_REPORTED_PROBLEM_LIMIT);
    if (findings->throttles)
        perf_contents_warn(contents,
                           "the kernel paused sampling %" PRIu64 " %s, so totals are too low; "
                           "record at a lower frequency",
                           findings->throttles, findings->throttles == 1 ? "time" : "times");
    if (findings->cut_stacks)
        perf_contents_warn(
            contents,
            "%" PRIu64 " %s at the kernel's limit of %d frames, so the totals of outer functions "
            "may be too low; raise the sysctl kernel.perf_event_max_stack",
            findings->cut_stacks, findings->cut_stacks == 1 ? "stack ends" : "stacks end",
            PERF_USUAL_FRAME_LIMIT);
    if (findings->has_hardware_trace)
        perf_contents_warn(contents, "its hardware trace is left out; turn that into samples "
                                     "with perf inject --itrace");
    if (findings->has_counts)
        perf_contents_warn(contents, "its counts from perf stat are left out; see them with perf "
                                     "stat report, or take samples with perf record");
    if (findings->has_untimed_samples)
        perf_contents_warn(contents, "it has samples without a time, which a timeline shows at "
                                     "the start; record with perf record -T");
    if (contents->cost_source == COSTS_OF_INTERVALS && !findings->has_spans &&
        !findings->has_activities)
        perf_contents_warn(
            contents, "it has no spans or activities; leave out --intervals to see its samples");
    if (findings->has_spans && contents->clock == PERF_CLOCK_OWN)
        perf_contents_warn(contents, "its marker files are on another clock than its samples, so "
                                     "the two do not line up; record with perf record -k mono");
}

void perf_findings_report(const struct perf_findings *findings, struct perf_contents *contents,
                          const struct perf_file *file, const struct perf_sampling *sampling)
{
    g_autoptr(GString) events = g_string_new(NULL);
    const uint64_t total = list_events(findings, file, events);
    add_fact(contents, "recorded_events", events->str);
    add_fact(contents, FACT_RECORDED_WITH, file->command);
    add_fact(contents, "perf_version", file->perf_version);
    add_fact(contents, "clock", name_clock(contents->clock));
    add_fact(contents, "host", file->hostname);
    add_fact(contents, "kernel", file->os_release);
    add_fact(contents, "architecture", file->architecture);
    add_fact(contents, "cpu", file->cpu_description);
    add_fact(contents, FACT_WHY_INCOMPLETE, file->why_incomplete);
    contents->is_incomplete |= file->why_incomplete != NULL;
    warn(findings, contents, file);
    if (contents->cost_source != COSTS_OF_SAMPLES)
        return;
    contents->has_every_event = sampling->chosen->period == 1;
    if (total && !findings->taken_samples)
        perf_contents_warn(contents, "it has no samples of %s; choose another event with --event",
                           sampling->chosen->name);
    else if (sampling->is_default && findings->other_event)
        perf_contents_warn(contents,
                           "the costs are those of %s, and %s has only an instant for each sample; "
                           "choose either with --event",
                           sampling->chosen->name, findings->other_event->name);
}
