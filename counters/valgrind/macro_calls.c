/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the macros' calls into records, reading their strings from the guest. A site's cache says
 * which label it has been given:
 *
 *     | 63   ones   56 | 55   forks since exec   32 | 31   label   0 |
 */
#include "counters/valgrind/macro_calls.h"

#include "counters/exact/requests.h"
#include "counters/valgrind/record_ring.h"
#include "counters/valgrind/threads.h"

static struct served_function {
    Addr address;
    service *serve;
} * entries;
static UInt entry_count;

static ULong site_tag = 0xFFULL << 56;
static UInt last_label;

static ULong lose(void)
{
    record_ring_put(EXACT_LOST, running.thread, 0, running.instructions);
    return 0;
}

/* Spells the fields, or nothing if one of them cannot be read. */
static bool put_fields(const Addr *fields, SizeT count)
{
    for (SizeT i = 0; i < count; i++)
        if (fields[i] && guest_string_length(fields[i]) < 0)
            return false;
    for (SizeT i = 0; i < count; i++) {
        if (i)
            record_ring_put_text((const char[]){EXACT_FIELD_SEPARATOR, 0});
        const char *field = fields[i] ? (const char *)fields[i] : "(null)";
        record_ring_put_field(field, VG_(strnlen)(field, EXACT_LONGEST_TEXT));
    }
    return true;
}

/* 0 means that the event has been counted as lost. */
static UInt find_label(Addr address)
{
    struct exact_site *site = (struct exact_site *)address;
    if (!guest_can_write(address, sizeof *site))
        return (UInt)lose();
    if ((site->cache ^ site_tag) >> 32 != 0) {
        if (!put_fields(&(Addr){(Addr)site->label}, 1))
            return (UInt)lose();
        record_ring_put(EXACT_LABEL, 0, 0, 0);
        site->cache = site_tag | ++last_label;
    }
    return (UInt)site->cache;
}

static ULong begin_at_site(UWord site, UWord unused)
{
    (void)unused;
    UInt label = find_label(site);
    return label ? threads_begin_scope(label) : 0;
}

static ULong begin_with_texts(UWord texts, UWord count)
{
    if (!count)
        return 0;
    bool is_readable = count <= EXACT_LONGEST_TEXT && guest_can_read(texts, count * sizeof(Addr));
    return is_readable && put_fields((const Addr *)texts, count) ? threads_begin_scope(0) : lose();
}

static ULong begin_with_number(UWord label, UWord number)
{
    if (!put_fields(&label, 1))
        return lose();
    char argument[sizeof "|-9223372036854775808"];
    VG_(sprintf)(argument, "%c%lld", EXACT_FIELD_SEPARATOR, (Long)number);
    record_ring_put_text(argument);
    return threads_begin_scope(0);
}

static ULong end_scope(UWord start, UWord token)
{
    if (token)
        threads_end_scope(start);
    return 0;
}

static ULong record_instant(UWord site, UWord unused)
{
    (void)unused;
    UInt label = find_label(site);
    if (label)
        threads_report(EXACT_INSTANT, label);
    return 0;
}

static ULong record_value(UWord site, UWord value)
{
    UInt label = find_label(site);
    if (label) {
        record_ring_put(EXACT_NUMBER, 0, 0, value);
        threads_report(EXACT_VALUE, label);
    }
    return 0;
}

static ULong record_count(UWord site, UWord amount)
{
    UInt label = find_label(site);
    if (label)
        record_ring_put(EXACT_COUNT, running.thread, label, amount);
    return 0;
}

static ULong name_thread(UWord name, UWord unused)
{
    (void)unused;
    if (!put_fields(&name, 1))
        return lose();
    threads_report(EXACT_THREAD_NAME, 0);
    return 0;
}

service *macro_calls_find(Addr address)
{
    for (UInt i = 0; i < entry_count; i++)
        if (entries[i].address == address)
            return entries[i].serve;
    return NULL;
}

static void take_over(const Addr *addresses, SizeT count)
{
    static service *const services[EXACT_SERVICE_COUNT] = {
        [EXACT_SCOPE_BEGIN] = begin_at_site,
        [EXACT_SCOPE_BEGIN_TEXTS] = begin_with_texts,
        [EXACT_SCOPE_BEGIN_NUMBER] = begin_with_number,
        [EXACT_SCOPE_END] = end_scope,
        [EXACT_SITE_INSTANT] = record_instant,
        [EXACT_SITE_VALUE] = record_value,
        [EXACT_SITE_COUNT] = record_count,
        [EXACT_NAME_THREAD] = name_thread,
    };
    for (SizeT i = 0; i < count; i++) {
        if (macro_calls_find(addresses[i]))
            continue;
        entries = VG_(realloc)("exact.services", entries, (entry_count + 1) * sizeof *entries);
        entries[entry_count++] = (struct served_function){addresses[i], services[i]};
        VG_(discard_translations)(addresses[i], 1, "exact.services");
    }
}

Bool macro_calls_handle_request(ThreadId thread, UWord *words, UWord *answer)
{
    (void)thread;
    /* A newer libmmrec keeps the functions that are unknown here, and they report a loss. */
    SizeT count = VG_MIN(words[2], EXACT_SERVICE_COUNT);
    if (words[0] == EXACT_REQUEST_SERVE && guest_can_read(words[1], count * sizeof(Addr)))
        take_over((const Addr *)words[1], count);
    else if (words[0] == EXACT_REQUEST_LOSE)
        lose();
    else
        return False;
    *answer = 1;
    return True;
}

void macro_calls_forget(Addr start, SizeT length)
{
    for (UInt i = entry_count; i--;)
        if (entries[i].address - start < length)
            entries[i] = entries[--entry_count];
}

void macro_calls_forget_parent(void)
{
    site_tag += 1ULL << 32;
    last_label = 0;
}
