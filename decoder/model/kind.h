/* What an event's kind means to the analyses, said without naming any producer's kinds. */
#ifndef DECODER_MODEL_KIND_H
#define DECODER_MODEL_KIND_H

#include <stdbool.h>
#include <stdint.h>

enum value_meaning {
    VALUE_LEVEL,  /* how high something stood at one moment */
    VALUE_AMOUNT, /* to be added up per label */
    VALUE_SIZE,   /* of an artifact, to be added up per label */
    VALUE_TALLY,  /* goes to tally_column, in place of its label's earlier instants */
};

/* Some kinds feed extra columns of a summary. Column 0 stands for none. */
enum {
    NO_COLUMN,
    EXTRA_COLUMN_LIMIT = 6
};

struct extra_column {
    const char *key;
    const char *heading; /* NULL leaves it out of tables for people */
    bool is_cost;        /* in the profile's unit, rather than a count */
};

enum field_format {
    FIELD_TEXT,
    FIELD_INTEGER, /* in decimal, as is the next */
    FIELD_BYTES,
};

struct argument_field {
    const char *key;
    const char *heading;
    enum field_format format;
};

/* All zero is an ordinary kind. */
struct kind {
    const char *name;
    bool is_overhead;        /* its intervals cost time, but are not calls of their label */
    uint8_t self_column;     /* for overhead */
    uint8_t duration_column; /* for overhead */
    uint8_t call_column;     /* counts its calls */
    uint8_t tally_column;    /* for its instants and tallies */
    enum value_meaning value_meaning;
    bool is_memory; /* its values are levels of memory, in bytes */
    /* What its events' arguments are, in order and ended by a NULL key. Static, or NULL. */
    const struct argument_field *fields;
};

#endif
