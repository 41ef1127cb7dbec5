/* The slow scopes of each thread, nested, as the recorder prints them live. */
#ifndef ANALYZERS_EXPORT_TREE_H
#define ANALYZERS_EXPORT_TREE_H

#include "analyzers/writer.h"
#include "decoder/inputs.h"
#include "recorder/tree.h"

bool export_tree(struct inputs *inputs, const struct mmrec_tree_filter *filter,
                 struct writer *writer, GError **error);

#endif
