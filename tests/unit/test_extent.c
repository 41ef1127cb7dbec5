/* However full an extent is, it becomes valid pages that end exactly at its end. */
#include "recorder/format/extent.h"

#include <stdbool.h>

#include "tests/unit/unit.h"

/* Returns the payload of the stream's own page. Everything after that must be padding. */
static size_t check_pages(const unsigned char *extent, size_t size, bool is_empty)
{
    size_t own = is_empty ? 0 : mmrec_get(extent + 1, 4), padding = 0;
    size_t at = is_empty ? 0 : MM_PAGE_HEADER_SIZE + own;
    while (at < size) {
        size_t payload = mmrec_get(extent + at + 1, 4);
        assert_int_equal(extent[at], MM_STREAM_INDEX);
        assert_in_range(payload, 1, size - at - MM_PAGE_HEADER_SIZE);
        for (at += MM_PAGE_HEADER_SIZE; payload--; at++, padding++)
            assert_int_equal(extent[at],
                             padding % 16 < 8 ? MM_INVALID_ID >> padding % 16 * 8 & 0xFF : 0);
    }
    assert_int_equal(padding % MMREC_INDEX_ENTRY_SIZE, 0);
    return own;
}

static void every_fill_of_every_stream_is_valid(void **state)
{
    (void)state;
    static const size_t steps[] = {MMREC_EVENT_SIZE, 1, MMREC_INDEX_ENTRY_SIZE};
    enum {
        SIZE = MMREC_BLOCK_SIZE,
        CAPACITY = SIZE - MMREC_EXTENT_OVERHEAD
    };
    for (enum mm_stream stream = 0; stream < MM_STREAM_COUNT; stream++) {
        for (size_t filled = 0; filled <= CAPACITY; filled += steps[stream]) {
            unsigned char extent[SIZE];
            memset(extent, 'x', sizeof extent);
            mmrec_extent_seal(extent, SIZE, stream, filled);
            size_t payload = stream == MM_STREAM_STRINGS ? CAPACITY : filled;
            assert_int_equal(check_pages(extent, SIZE, !payload), payload);
            assert_int_equal(extent[0], payload ? stream : MM_STREAM_INDEX);
            /* Nothing is left of what the buffer held before. */
            size_t kept = 0;
            for (size_t at = MM_PAGE_HEADER_SIZE; at < MM_PAGE_HEADER_SIZE + payload; at++)
                kept += extent[at] == 'x';
            assert_int_equal(kept, filled);
        }
    }
}

static void padding_reaches_any_size(void **state)
{
    (void)state;
    unsigned char bytes[300];
    for (size_t size = 81; size < sizeof bytes; size++) {
        bytes[size] = 'x';
        mmrec_extent_pad(bytes, size);
        check_pages(bytes, size, true);
        assert_int_equal(bytes[size], 'x');
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_fill_of_every_stream_is_valid),
        cmocka_unit_test(padding_reaches_any_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
