#include "counters/cpu.h"

#include <stdio.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>

struct leaf {
    unsigned eax, ebx, ecx, edx;
};

static struct leaf ask(unsigned number)
{
    struct leaf leaf = {0};
    __get_cpuid_count(number, 0, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
    return leaf;
}

static void list_features(struct mmrec_cpu *cpu, struct leaf basic, struct leaf extended)
{
    static const char *const vendors[] = {"other", "intel", "amd"};
    const struct {
        const char *name;
        unsigned word;
        unsigned bit;
    } features[] = {
        {"ssse3", basic.ecx, 9},        {"sse4.2", basic.ecx, 20},
        {"fma", basic.ecx, 12},         {"avx", basic.ecx, 28},
        {"avx2", extended.ebx, 5},      {"bmi2", extended.ebx, 8},
        {"erms", extended.ebx, 9},      {"fsrm", extended.edx, 4},
        {"rtm", extended.ebx, 11},      {"avx512f", extended.ebx, 16},
        {"avx512bw", extended.ebx, 30}, {"avx512vl", extended.ebx, 31},
        {"sha", extended.ebx, 29},
    };
    char *end = stpcpy(stpcpy(cpu->features, "x86_64 "), vendors[cpu->vendor]);
    for (size_t i = 0; i < sizeof features / sizeof *features; i++)
        if (features[i].word >> features[i].bit & 1)
            end = stpcpy(stpcpy(end, " "), features[i].name);
}

void mmrec_cpu_identify(struct mmrec_cpu *cpu)
{
    unsigned signature = ask(0).ebx;
    struct leaf basic = ask(1);
    unsigned family = basic.eax >> 8 & 0xF;
    *cpu = (struct mmrec_cpu){
        .vendor = signature == signature_INTEL_ebx ? MMREC_VENDOR_INTEL
                  : signature == signature_AMD_ebx ? MMREC_VENDOR_AMD
                                                   : MMREC_VENDOR_OTHER,
        .family = family == 0xF ? family + (basic.eax >> 20 & 0xFF) : family,
        .model = (basic.eax >> 4 & 0xF) | (basic.eax >> 12 & 0xF0),
        .has_invariant_tsc = ask(0x80000007).edx >> 8 & 1,
    };
    list_features(cpu, basic, ask(7));
}

#else
#include <sys/utsname.h>
#ifdef __linux__
#include <sys/auxv.h>
#endif

void mmrec_cpu_identify(struct mmrec_cpu *cpu)
{
    *cpu = (struct mmrec_cpu){0};
    struct utsname system = {0};
    uname(&system);
#ifdef __linux__
    snprintf(cpu->features, sizeof cpu->features, "%.64s hwcap=%lx,%lx", system.machine,
             getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
#else
    snprintf(cpu->features, sizeof cpu->features, "%.64s", system.machine);
#endif
}

#endif
