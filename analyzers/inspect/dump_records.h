/* Raw records and their frames, as text or as JSON. */
#ifndef ANALYZERS_INSPECT_DUMP_RECORDS_H
#define ANALYZERS_INSPECT_DUMP_RECORDS_H

#include "decoder/input/raw_records.h"

void dump_add_records_heading(GString *out, const char *name, const struct record_pass *pass);
void dump_add_record_as_text(GString *out, const struct raw_record *record);
void dump_add_record_in_json(GString *out, const struct raw_record *record);
void dump_add_findings_in_json(GString *out, const char *name, const struct record_pass *pass);

/* A line, and an object. */
/* `entry` tells the frame's source, and may be NULL. */
void dump_add_frame_as_text(GString *out, const struct raw_frame *frame,
                            const struct stack_entry *entry);
void dump_add_frame_in_json(GString *out, const struct raw_frame *frame,
                            const struct stack_entry *entry);

#endif
