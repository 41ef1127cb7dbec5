/* Which processor this is, as far as counting depends on it. */
#ifndef MMREC_CPU_H
#define MMREC_CPU_H

#include <stdbool.h>

enum mmrec_vendor {
    MMREC_VENDOR_OTHER,
    MMREC_VENDOR_INTEL,
    MMREC_VENDOR_AMD,
};

struct mmrec_cpu {
    enum mmrec_vendor vendor;
    unsigned family;
    unsigned model;
    bool has_invariant_tsc;
    /* The architecture, and the features by which libc picks its routines. Counts from processors
     * that differ in these cannot be compared. */
    char features[128];
};

void mmrec_cpu_identify(struct mmrec_cpu *cpu);

static inline bool mmrec_cpu_is_zen(const struct mmrec_cpu *cpu)
{
    return cpu->vendor == MMREC_VENDOR_AMD && cpu->family >= 0x17;
}

#endif
