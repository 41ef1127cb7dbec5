/* The slow scopes of each thread, nested, as the recorder prints them live. */
#ifndef ANALYZERS_EXPORT_SCOPE_TREE_H
#define ANALYZERS_EXPORT_SCOPE_TREE_H

#include "analyzers/text/writer.h"
#include "decoder/input/inputs.h"
#include "recorder/tree/tree.h"

bool export_tree(struct inputs *inputs, const struct mmrec_tree_filter *filter,
                 struct writer *writer, GError **error);

#endif
