/* The processor that the program sees. Libraries choose their code by cpuid, so one fixed model
 * gives the same counts on every machine that has its features. */
#ifndef TRANSLATOR_X86_PROCESSOR_H
#define TRANSLATOR_X86_PROCESSOR_H

#include <stdint.h>

struct cpuid {
    uint32_t eax, ebx, ecx, edx;
};

void processor_init(void);
struct cpuid processor_identify(uint32_t leaf, uint32_t subleaf);
uint64_t processor_read_control(uint32_t number);

/* Writes what decides whether two machines' counts compare, and returns where that ends. */
char *processor_describe(char *text);

#endif
