/* What `mmprof dump` prints: an input's raw records where its format has them, or else its events.
 */
#ifndef ANALYZERS_INSPECT_DUMP_H
#define ANALYZERS_INSPECT_DUMP_H

#include "analyzers/text/writer.h"
#include "decoder/input/raw_records.h"

struct dump_options {
    bool is_json;
    bool wants_events; /* also of the inputs that have raw records */
    bool is_aligned;   /* on the inputs' one timeline; needs `wants_events` */
    enum record_order order;
};

bool export_dump(struct inputs *inputs, const struct dump_options *options, struct writer *writer,
                 GError **error);

#endif
