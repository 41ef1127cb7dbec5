/* The last index entry for an id wins, so renaming adds two pages: the texts, then the entries. */
#include "recorder/offline/relabel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "recorder/format/extent.h"
#include "recorder/os/system.h"

static int append(const char *path, const unsigned char *bytes, size_t size)
{
    int file = mmrec_system_open(path, O_RDWR);
    if (file < 0)
        return file;
    struct mmrec_file_status status;
    int error = mmrec_system_status(file, &status);
    if (!error && (error = mmrec_system_write(file, bytes, size, status.size)))
        mmrec_system_truncate(file, status.size);
    mmrec_system_close(file);
    return error;
}

int mmrec_relabel(const char *path, uint64_t string_stream_size,
                  const struct mmrec_new_label *names, size_t count)
{
    size_t text_size = 0, index_size = count * MMREC_INDEX_ENTRY_SIZE;
    for (size_t i = 0; i < count; i++)
        text_size += strlen(names[i].text) + 1;
    if (!count || text_size > UINT32_MAX)
        return count ? -EFBIG : 0;
    size_t size = MM_PAGE_HEADER_SIZE + text_size + MM_PAGE_HEADER_SIZE + index_size;
    unsigned char *pages = malloc(size);
    if (!pages)
        return -ENOMEM;

    unsigned char *texts = pages + MM_PAGE_HEADER_SIZE, *text = texts;
    unsigned char *entry = texts + text_size + MM_PAGE_HEADER_SIZE;
    mmrec_page_header_encode(pages, MM_STREAM_STRINGS, text_size);
    mmrec_page_header_encode(texts + text_size, MM_STREAM_INDEX, index_size);
    for (size_t i = 0; i < count; i++, entry += MMREC_INDEX_ENTRY_SIZE) {
        mmrec_put64(entry, names[i].id);
        mmrec_put64(entry + sizeof names[i].id, string_stream_size + (uint64_t)(text - texts));
        text = (unsigned char *)stpcpy((char *)text, names[i].text);
        *text++ = MM_STRING_END;
    }
    int error = append(path, pages, size);
    free(pages);
    return error;
}
