/* What mmrec and the objects that it preloads agree on. */
#ifndef MMREC_PRELOAD_SANITIZER_H
#define MMREC_PRELOAD_SANITIZER_H

/* Without it, AddressSanitizer's shared runtime refuses to start behind a preloaded object. */
#define MMREC_ASAN_OPTION "verify_asan_link_order=0"

#endif
