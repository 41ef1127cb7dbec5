#include "counters/translator/x86/processor.h"

#include <cpuid.h>

#include "counters/exact/records.h"
#include "counters/translator/base/kernel.h"

#define EXTENDED 0x80000000U

enum {
    LAST_LEAF = 0xD,
    HASWELL = 0x306C3,
    SAVED_STATES = 7, /* x87, SSE and AVX */
};

enum word {
    BASIC_ECX,
    BASIC_EDX,
    STRUCTURED_EBX,
    EXTENDED_ECX,
    EXTENDED_EDX,
    WORD_COUNT
};

/* x86-64-v3 with AES, PCLMUL and RDRAND. Without ERMS, glibc copies with vector loops, whose counts
 * are nearer to their cost than a count for each byte. */
static const uint32_t model[WORD_COUNT] = {
    [BASIC_ECX] = bit_SSE3 | bit_PCLMUL | bit_SSSE3 | bit_FMA | bit_CMPXCHG16B | bit_SSE4_1 |
                  bit_SSE4_2 | bit_MOVBE | bit_POPCNT | bit_AES | bit_XSAVE | bit_OSXSAVE |
                  bit_AVX | bit_F16C | bit_RDRND,
    [BASIC_EDX] = 0x07888111, /* x87, rdtsc, cmpxchg8b, cmov, clflush, MMX, fxsave, SSE and SSE2 */
    [STRUCTURED_EBX] = bit_BMI | bit_AVX2 | bit_BMI2,
    [EXTENDED_ECX] = bit_LAHF_LM | bit_LZCNT,
    [EXTENDED_EDX] = 0x28100800, /* syscall, NX, rdtscp and long mode */
};

static uint32_t features[WORD_COUNT];

static struct cpuid ask_machine(uint32_t leaf, uint32_t subleaf)
{
    struct cpuid answer;
    __cpuid_count(leaf, subleaf, answer.eax, answer.ebx, answer.ecx, answer.edx);
    return answer;
}

void processor_init(void)
{
    const struct cpuid basic = ask_machine(1, 0), extended = ask_machine(EXTENDED + 1, 0);
    features[BASIC_ECX] = basic.ecx;
    features[BASIC_EDX] = basic.edx;
    features[STRUCTURED_EBX] = ask_machine(0, 0).eax >= 7 ? ask_machine(7, 0).ebx : 0;
    features[EXTENDED_ECX] = extended.ecx;
    features[EXTENDED_EDX] = extended.edx;
    for (size_t i = 0; i < WORD_COUNT && !(settings & EXACT_NATIVE_CPU); i++)
        features[i] &= model[i];
}

static struct cpuid describe_cache(uint32_t index)
{
    static const struct {
        uint32_t type, level, ways, kibibytes;
    } caches[] = {{1, 1, 8, 32}, {2, 1, 8, 32}, {3, 2, 8, 256}, {3, 3, 16, 8192}};
    if (index >= COUNT_OF(caches))
        return (struct cpuid){0};
    const uint32_t ways = caches[index].ways;
    return (struct cpuid){caches[index].type | caches[index].level << 5 | 1 << 8,
                          (ways - 1) << 22 | 63, caches[index].kibibytes * 16 / ways - 1, 0};
}

/* xsave stores the machine's own states, so their sizes and places are the machine's. */
static struct cpuid describe_states(uint32_t subleaf)
{
    if (!(features[BASIC_ECX] & bit_XSAVE) || subleaf == 1)
        return (struct cpuid){0};
    struct cpuid answer = ask_machine(LAST_LEAF, subleaf);
    if (subleaf == 0) {
        answer.eax &= SAVED_STATES;
        answer.edx = 0;
    }
    return answer;
}

static struct cpuid identify_model(uint32_t leaf, uint32_t subleaf)
{
    static const char brand[3 * sizeof(struct cpuid)] = "mmrec exact counter, x86-64-v3";
    struct cpuid answer = {0};
    switch (leaf) {
    case 0:
        return (struct cpuid){LAST_LEAF, signature_INTEL_ebx, signature_INTEL_ecx,
                              signature_INTEL_edx};
    case 1:
        return (struct cpuid){HASWELL, 0x10800, features[BASIC_ECX], features[BASIC_EDX]};
    case 2:
        return (struct cpuid){.eax = 0xFF01}; /* refers to leaf 4 */
    case 4:
        return describe_cache(subleaf);
    case 7:
        return (struct cpuid){.ebx = subleaf ? 0 : features[STRUCTURED_EBX]};
    case LAST_LEAF:
        return describe_states(subleaf);
    case EXTENDED:
        return (struct cpuid){.eax = EXTENDED + 8};
    case EXTENDED + 1:
        return (struct cpuid){.ecx = features[EXTENDED_ECX], .edx = features[EXTENDED_EDX]};
    case EXTENDED + 2:
    case EXTENDED + 3:
    case EXTENDED + 4:
        memcpy(&answer, brand + (leaf - EXTENDED - 2) * sizeof answer, sizeof answer);
        return answer;
    case EXTENDED + 6:
        return (struct cpuid){.ecx = 256 << 16 | 6 << 12 | 64}; /* the second cache again */
    case EXTENDED + 7:
        return (struct cpuid){.edx = 1 << 8}; /* an invariant TSC */
    case EXTENDED + 8:
        return (struct cpuid){.eax = 48 << 8 | 39}; /* the bits of addresses */
    default:
        return answer;
    }
}

struct cpuid processor_identify(uint32_t leaf, uint32_t subleaf)
{
    if (!(settings & EXACT_NATIVE_CPU))
        return identify_model(leaf, subleaf);
    struct cpuid answer = ask_machine(leaf, subleaf);
    /* The translator cannot follow a transaction. */
    if (leaf == 7 && subleaf == 0)
        answer.ebx &= ~(uint32_t)(bit_RTM | bit_HLE);
    return answer;
}

uint64_t processor_read_control(uint32_t number)
{
    uint32_t low, high;
    if (number > 1 || !(features[BASIC_ECX] & bit_OSXSAVE))
        return 0;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return settings & EXACT_NATIVE_CPU ? (uint64_t)high << 32 | low : low & SAVED_STATES;
}

char *processor_describe(char *text)
{
    if (!(settings & EXACT_NATIVE_CPU) && !memcmp(features, model, sizeof model))
        return text_append(text, "x86-64-v3+aes+pclmul+rdrand");
    text = text_append(text, settings & EXACT_NATIVE_CPU ? "native" : "x86-64");
    for (size_t i = 0; i < WORD_COUNT; i++)
        text = text_append_number(text_append(text, "-"), features[i], 16);
    /* The model decides the rest of the features, and the sizes of the caches. */
    if (settings & EXACT_NATIVE_CPU)
        text = text_append_number(text_append(text, "-model-"), ask_machine(1, 0).eax, 16);
    return text;
}
