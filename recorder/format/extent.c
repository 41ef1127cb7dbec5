#include "recorder/format/extent.h"

void mmrec_extent_pad(unsigned char *at, size_t size)
{
    unsigned char entry[MMREC_INDEX_ENTRY_SIZE] = {0};
    mmrec_put64(entry, MM_INVALID_ID);

    /* Headers and whole entries must add up to size: 5 x pages = size, modulo 16. 13 is the
     * inverse of 5. */
    size_t pages = (size * 13 + 15) % 16 + 1;
    size_t payload = size - pages * MM_PAGE_HEADER_SIZE;
    size_t written = 0;
    for (; written < pages - 1; written++) {
        mmrec_page_header_encode(at, MM_STREAM_INDEX, 1);
        at[MM_PAGE_HEADER_SIZE] = entry[written];
        at += MM_PAGE_HEADER_SIZE + 1;
    }
    mmrec_page_header_encode(at, MM_STREAM_INDEX, payload - written);
    at += MM_PAGE_HEADER_SIZE;
    for (; written < sizeof entry; written++)
        *at++ = entry[written];
    for (; written < payload; written += sizeof entry, at += sizeof entry)
        memcpy(at, entry, sizeof entry);
}

void mmrec_extent_seal(unsigned char *extent, size_t size, enum mm_stream stream, size_t filled)
{
    if (stream == MM_STREAM_STRINGS) {
        size_t whole = size - MMREC_EXTENT_OVERHEAD;
        memset(extent + MM_PAGE_HEADER_SIZE + filled, MM_STRING_END, whole - filled);
        filled = whole;
    }
    size_t used = 0;
    if (filled) {
        mmrec_page_header_encode(extent, stream, filled);
        used = MM_PAGE_HEADER_SIZE + filled;
    }
    mmrec_extent_pad(extent + used, size - used);
}
