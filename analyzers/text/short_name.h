/* Shortens the names of C++, Rust and D functions. */
#ifndef ANALYZERS_TEXT_SHORT_NAME_H
#define ANALYZERS_TEXT_SHORT_NAME_H

#include <glib.h>

/* Appends name with ".." for each list of parameters or of template arguments:
 * std::vector<int, A<int> >::push_back(int const&) becomes std::vector<..>::push_back(..). */
void short_name_add(GString *out, const char *name);

#endif
