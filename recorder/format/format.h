/* The .mm_profdata format: its constants, and what mmrec adds within them.
 * docs/file-format.md describes it in full. Integers are little-endian.
 *
 *   file     "MMPD" | u32 version | page...
 *   page     u8 stream | u32 size, never 0 | payload
 *   stream   the payloads of its pages, joined: magic | u32 version | records
 *   event    word kind | word id | u32 thread | u32 A low | u32 B low | u16 B high | u16 A high
 *   string   (text | 0xFE word id)... 0xFF
 *   index    word virtual id | word offset into the string stream
 *
 * A word has 8 bytes in version 9 and 4 before it. */
#ifndef MMREC_FORMAT_FORMAT_H
#define MMREC_FORMAT_FORMAT_H

#include <stdint.h>

#define MM_EXTENSION ".mm_profdata"
#define MM_LONGEST_PROGRAM 200 /* bytes of the program's name in a profile's */
/* Appended to a profile's name for the side file, which holds what is not in the profile yet. */
#define MM_SIDE_SUFFIX ".side"

/* In a recording's folder if the command failed: one line, its status or "signal N". */
#define MM_FAILURE_NOTE "command-failed"
/* In a recording that mmprof check kept: hashes of the source lines that ran. */
#define MM_LINE_HASHES "line-hashes"

/* A recording's subfolders are recordings too. Their names end in a number, from 1. */
#define MM_SNAPSHOT_PREFIX "snapshot-"
#define MM_PERIOD_PREFIX "period-"
#define MM_DRAFT_FOLDER ".mmrec-draft" /* how such a name starts while the folder is filled */
/* In a draft folder: names, each ended by NUL. The first is of a draft profile there. Once that
 * profile has left the draft folder, it stands for the recording's profiles of the other names. */
#define MM_REPLACED_LIST "replaced-profiles"

#define MM_FILE_MAGIC "MMPD"
#define MM_EVENTS_MAGIC "MMES"
#define MM_STRINGS_MAGIC "MMSD"
#define MM_INDEX_MAGIC "MMSI"

enum {
    MM_OLDEST_VERSION = 7,
    MM_VERSION = 9,
    MM_HEADER_SIZE = 8, /* of the file, and of each stream */
    MM_PAGE_HEADER_SIZE = 5,
};

enum mm_stream {
    MM_STREAM_EVENTS,
    MM_STREAM_STRINGS,
    MM_STREAM_INDEX,
    MM_STREAM_COUNT,
};

enum {
    MM_ARGUMENT_SEPARATOR = 0x1E,
    MM_STRING_REFERENCE = 0xFE,
    MM_STRING_END = 0xFF,
};

#define MM_LAST_VIRTUAL_ID UINT64_C(100000000)
#define MM_METADATA_ID UINT64_C(100000001)
/* Names no string. mmrec pads its files with index entries for this id. */
#define MM_INVALID_ID UINT64_C(100000002)
/* From here on, an id is this plus an offset into the string stream, header included. */
#define MM_FIRST_DIRECT_ID UINT64_C(100000003)

/* Two values of B mark an event's type. Any other is the end of the interval A..B. */
#define MM_INSTANT_MARK ((UINT64_C(1) << 48) - 1)
#define MM_INTEGER_MARK ((UINT64_C(1) << 48) - 2)
#define MM_LAST_TIME (MM_INTEGER_MARK - 1)
#define MM_VALUE_MASK MM_INSTANT_MARK

/* The kinds of the macros' events. */
#define MM_KIND_SCOPE "Scope"
#define MM_KIND_FUNCTION "Function"
/* A probed call that began before its probe, from its first sample on; or one whose end is
 * inferred.
 */
#define MM_KIND_ESTIMATED "Estimated"
/* The cost of the probes since the thread's last such interval. Its other times leave that out. */
#define MM_KIND_OVERHEAD "Overhead"
#define MM_KIND_INSTANT "Instant"
#define MM_KIND_VALUE "Value" /* a level at one moment */
#define MM_KIND_COUNT "Count" /* an amount to add to its label's total */

/* Kinds with this prefix carry facts about the recording, and are not events of the program. */
#define MM_KIND_PREFIX "mmrec."
/* An instant whose label names its thread. The last one wins. */
#define MM_KIND_THREAD_NAME MM_KIND_PREFIX "thread_name"
/* The next four qualify the ordinary event that follows them directly in the stream. */
/* An instant: the time of an integer event, which has no room for one. */
#define MM_KIND_TIME MM_KIND_PREFIX "time"
/* An integer: bits 48 to 63 of an integer event's signed 64-bit value, where they are not 0. */
#define MM_KIND_HIGH_BITS MM_KIND_PREFIX "high_bits"
/* An instant: the program never ended this interval, so its end is the last time known. */
#define MM_KIND_UNFINISHED MM_KIND_PREFIX "unfinished"
/* An instant: the interval that follows goes on in the next period. */
#define MM_KIND_CONTINUES MM_KIND_PREFIX "continues"
/* An integer: how long the interval that follows had lasted before the profile's time 0. */
#define MM_KIND_EARLIER MM_KIND_PREFIX "earlier"
/* An instant: the sums have this interval too. It was kept for being slow, or was still open. */
#define MM_KIND_SUMMED MM_KIND_PREFIX "summed"
/* An instant: a flight recorder has overwritten the events that its thread had before. */
#define MM_KIND_DETAIL_START MM_KIND_PREFIX "detail_start"

/* Counted stacks are integer events: the value is the cost, and the id is that of a stack. Stacks
 * and locations are strings of hexadecimal numbers with a space between them:
 *
 *   stack     caller location
 *   location  origin address module build_id (function file line first_line)...
 *
 * The caller is the id of a stack that was stored earlier, or 0. A location's id may be virtual.
 * The module, build id, function and file are the ids of their texts, or 0.
 * recorder/offline/location.h says what each means. */
#define MM_KIND_SAMPLE MM_KIND_PREFIX "sample" /* time on a CPU */
#define MM_KIND_WAIT MM_KIND_PREFIX "wait"     /* time off it, from the event's time on */
/* An integer, before the other qualifiers: how many samples the stack stands for, if not 1. */
#define MM_KIND_SAMPLE_COUNT MM_KIND_PREFIX "count"

/* Exact counts are integer events too. A context's string is packed numbers:
 *
 *   context   caller function (step cost)...
 *
 * The caller is the id of a stack or 0, and the function that of a location. Each step leads from
 * the id of the location before to that of the cost's: 2n is n forward, and 2n - 1 is n back. */
#define MM_KIND_CONTEXT MM_KIND_PREFIX "context" /* the value is its calls */
/* The inclusive cost of calls that were not broken down. The id is their stack's, or 0. */
#define MM_KIND_MERGED_STACK MM_KIND_PREFIX "merged_stack"
/* A context with no caller, which has costs of the merged stacks over again. */
#define MM_KIND_MERGED_COUNTS MM_KIND_PREFIX "merged_counts"
/* The inclusive cost of a function. The id is that of a location in it. */
#define MM_KIND_FUNCTION_TOTAL MM_KIND_PREFIX "function_total"
/* All that a thread counted, from the event's time on. */
#define MM_KIND_THREAD_TOTAL MM_KIND_PREFIX "thread_total"

/* A packed number has a character for each digit, the lowest first: MM_PACKED_ZERO plus the digit,
 * and plus MM_PACKED_BASE if another digit follows. */
enum {
    MM_PACKED_ZERO = '0',
    MM_PACKED_BASE = 32,
    MM_MOST_COSTS = 1024, /* in one context's string */
};

/* Frames that are no function's. */
#define MM_FRAME_MERGED "[merged stacks]"    /* all that a merged stack's function did */
#define MM_FRAME_KERNEL "[kernel]"           /* system time; any frames of the kernel's follow it */
#define MM_FRAME_NOT_SAMPLED "[not sampled]" /* time that no sample saw */
#define MM_FRAME_CUT "[cut stack]"   /* the outermost frame, where the callers are unknown */
#define MM_FRAME_WAIT_PREFIX "[wait" /* "[wait futex]", or "[wait]" if of no known kind */
#define MM_FRAME_WAIT_FOR_CPU "[wait for a CPU]"
#define MM_FRAME_OVERHEAD "[mmrec overhead]" /* what recording took, which is nobody's cost */
#define MM_FRAME_OVERWRITTEN "[overwritten]" /* a scope's time before the events that were held */
#define MM_FRAME_SUMMED "[summed]"           /* a scope's time after its thread began to add up */
#define MM_LABEL_OTHER "[other]"             /* run-time labels past the limit of the sums */
#define MM_SHARED_THREAD_NAME "[other threads]"

/* Members of the metadata's object "mmrec". */
#define MM_FACT_WARNING "warning"
#define MM_FACT_INCOMPLETE "incomplete"
#define MM_FACT_INVALID "invalid"
#define MM_FACT_EXIT_STATUS "exit_status"
#define MM_FACT_BUILD_ID "build_id" /* of the executable, in a profile that it wrote itself */
#define MM_FACT_SUMS "sums"         /* see sums.h */
/* The sums repeat each event whose kind's id is lower than this. */
#define MM_FACT_SUMMED_BELOW "summed_below"
#define MM_FACT_OVERWRITTEN "overwritten"
/* 1 if the samples that were overwritten are there as totals, with no times. */
#define MM_FACT_SAMPLE_TOTALS "sample_totals"
#define MM_FACT_PROCESSES "processes" /* how many the profile has the totals of, if not one */
#define MM_FACT_FOLDED_THREADS "folded_threads" /* how many more those had than the profile */
#define MM_FACT_PART "part" /* the process may have further profiles of the same costs */
/* What the hooks add to a call and to its caller, in picoseconds: for an event, and in the sums. */
#define MM_FACT_HOOK_INSIDE "hook_inside"
#define MM_FACT_HOOK_OUTSIDE "hook_outside"
#define MM_FACT_SUMMED_HOOK_INSIDE "summed_hook_inside"
#define MM_FACT_SUMMED_HOOK_OUTSIDE "summed_hook_outside"
#define MM_FACT_HOST "host"
#define MM_FACT_TAGS "tags"       /* an object of strings */
#define MM_FACT_SOURCE "source"   /* the file or crate that a compiler worked on */
#define MM_FACT_SAMPLER "sampler" /* in every profile with samples: "perf_event" or "timers" */
/* MM_COSTS_OF_SAMPLES, in a profile whose costs are its samples. Readers ignore any other's. */
#define MM_FACT_COSTS "costs"
#define MM_COSTS_OF_SAMPLES "samples"
/* In a profile of exact counts whose only intervals are one for each thread. */
#define MM_COSTS_FUNCTIONS "functions"
/* In a profile of the probes that the samples chose. They came late, and are not the default costs.
 */
#define MM_COSTS_PHASES "phases"
/* In an empty profile that stands in for a process's intervals. */
#define MM_COSTS_MISSING "missing"
/* MM_COUNTS_OF_CONTEXTS, in every profile with exact counts. Readers ignore any other's. */
#define MM_FACT_COUNTS "counts"
#define MM_COUNTS_OF_CONTEXTS "contexts"
/* What the samples count, and in which unit, if they were copied from perf.data. */
#define MM_FACT_SAMPLE_COUNTER "sample_counter"
#define MM_FACT_SAMPLE_UNIT "sample_unit"
#define MM_FACT_SAMPLE_PERIOD "sample_period" /* "1" if they are all of the counter's events */
/* Functions that were too hot to probe, with "; " between them. It goes on in "dropped_2" and so
 * on. A copy without their names has their number. */
#define MM_FACT_DROPPED "dropped"
#define MM_FACT_DROPPED_COUNT "dropped_count"

#endif
