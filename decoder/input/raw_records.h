/* Visits the raw records of a set of inputs. A pass is over a whole file, however many processes
 * are in it. */
#ifndef DECODER_INPUT_RAW_RECORDS_H
#define DECODER_INPUT_RAW_RECORDS_H

#include "decoder/input/inputs.h"
#include "decoder/model/raw_record.h"

enum record_order {
    ORDER_USUAL, /* by time where the format has records, otherwise as stored */
    ORDER_OF_TIME,
    ORDER_OF_FILE,
};

struct record_visitor {
    enum record_order order;
    void *context;
    void (*begin)(void *context, const char *name, const struct record_pass *pass);
    /* Returns false to end the pass, after which `end` says why. */
    bool (*take)(void *context, const struct raw_record *record);
    bool (*end)(void *context, const char *name, const struct record_pass *pass, GError **error);
    profile_visitor *visit_profile; /* for the inputs whose format has no records */
};

/* Like inputs_visit(). Where threads were selected, records of no thread are left out, and
 * where a range was, records of no time. */
bool inputs_visit_records(struct inputs *inputs, const struct record_visitor *visitor,
                          GError **error);

#endif
