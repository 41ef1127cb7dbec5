/* How libmmrec speaks to the exact counter's translator.
 *
 * libmmrec introduces itself with the addresses of the functions that the macros call. From then on
 * the translator serves each call itself and returns to the caller, so none of libmmrec's
 * instructions run, and a count does not depend on how libmmrec was built or on what it would have
 * had to do. */
#ifndef MMREC_EXACT_REQUESTS_H
#define MMREC_EXACT_REQUESTS_H

#include <stdint.h>

/* libmmrec's constructors and destructors are in this section, and the translator does not count
 * them. Unlike a symbol, a section's name stays in a stripped file. */
#define EXACT_OWN_SECTION "mmrec_setup"

/* A request has the form of Valgrind's client requests, which start with two letters of a name. */
enum exact_request {
    /* Operands: an array of addresses in the order of enum exact_service, and its length. */
    EXACT_REQUEST_SERVE = 'M' << 24 | 'X' << 16,
    /* An event reached libmmrec's own code, which has nowhere to put it. */
    EXACT_REQUEST_LOSE,
};

/* Programs hold static copies of libmmrec, so this list only grows, at its end. */
enum exact_service {
    EXACT_SCOPE_BEGIN,
    EXACT_SCOPE_BEGIN_TEXTS,
    EXACT_SCOPE_BEGIN_NUMBER,
    EXACT_SCOPE_END,
    EXACT_SITE_INSTANT,
    EXACT_SITE_VALUE,
    EXACT_SITE_COUNT,
    EXACT_NAME_THREAD,
    EXACT_SERVICE_COUNT,
};

/* struct mmrec_site, as the translator sees it. */
struct exact_site {
    const char *label;
    uint64_t cache;
};

/* Returns 1 under the translator, and 0 anywhere else. To a processor the rotations add up to
 * nothing; the translator takes them as a request whose words rax points to, and answers in rdx. */
static inline uint64_t exact_ask(enum exact_request request, const void *first, uint64_t second)
{
    uint64_t answer = 0;
    const uint64_t words[6] = {request, (uintptr_t)first, second};
#if defined(__x86_64__) && defined(__LP64__) && defined(__linux__)
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi\n\t"
                     "xchgq %%rbx, %%rbx"
                     : "+d"(answer)
                     : "a"(words)
                     : "cc", "memory");
#else
    (void)words;
#endif
    return answer;
}

#endif
