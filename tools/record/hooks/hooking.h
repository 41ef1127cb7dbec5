/* Records a program that was built with -finstrument-functions, through its own hooks. */
#ifndef TOOLS_RECORD_HOOKING_H
#define TOOLS_RECORD_HOOKING_H

#include "tools/record/request.h"

struct hooking;

/* Decides whether the command gets the hooks, and if so puts them in the environment. False, having
 * said why, if the run cannot start. *hooking stays NULL where they are not used, and
 * no_hooks is set where they cannot be. */
bool hooking_prepare(struct request *request, struct hooking **hooking);
void hooking_destroy(struct hooking *hooking);

/* When the command has ended: gives the functions in the folder's profiles their names. */
void hooking_name_functions(struct hooking *hooking, const char *folder);

/* Why there would be no profile. The caller frees it. */
char *hooking_explain_emptiness(const struct hooking *hooking);

#endif
