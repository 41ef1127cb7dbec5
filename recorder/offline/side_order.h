/* Reads the side file of a machine of the other byte order. */
#ifndef MMREC_OFFLINE_SIDE_ORDER_H
#define MMREC_OFFLINE_SIDE_ORDER_H

#include "recorder/store/side.h"

/* As mmrec_side_view_init(), for a file in either byte order. */
int mmrec_side_view_init_any_order(struct mmrec_side_view *view, int file);

#endif
