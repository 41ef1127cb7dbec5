#include "recorder/api/exact_link.h"

#include "counters/exact/requests.h"
#include "recorder/mmrec.h"

_Static_assert(offsetof(struct mmrec_site, label) == offsetof(struct exact_site, label) &&
                   offsetof(struct mmrec_site, cache) == offsetof(struct exact_site, cache),
               "the translator reads sites");

bool mmrec_exact_hand_over(void)
{
    const uintptr_t addresses[EXACT_SERVICE_COUNT] = {
        [EXACT_SCOPE_BEGIN] = (uintptr_t)mmrec_scope_begin,
        [EXACT_SCOPE_BEGIN_TEXTS] = (uintptr_t)mmrec_scope_begin_texts,
        [EXACT_SCOPE_BEGIN_NUMBER] = (uintptr_t)mmrec_scope_begin_number,
        [EXACT_SCOPE_END] = (uintptr_t)mmrec_scope_end,
        [EXACT_SITE_INSTANT] = (uintptr_t)mmrec_site_instant,
        [EXACT_SITE_VALUE] = (uintptr_t)mmrec_site_value,
        [EXACT_SITE_COUNT] = (uintptr_t)mmrec_site_count,
        [EXACT_NAME_THREAD] = (uintptr_t)mmrec_name_thread,
    };
    return exact_ask(EXACT_REQUEST_SERVE, addresses, EXACT_SERVICE_COUNT);
}

bool mmrec_exact_lose(void)
{
    return exact_ask(EXACT_REQUEST_LOSE, NULL, 0);
}
