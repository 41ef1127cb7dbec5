#include "counters/system_call.h"

#include <stddef.h>

struct mmrec_call_mark *_Atomic mmrec_call_marks;

struct mmrec_call_mark *mmrec_call_mark_take(const char *name)
{
    struct mmrec_call_mark *marks = mmrec_call_marks;
    for (size_t i = 0; marks && i < MMREC_CALL_MARK_COUNT; i++) {
        uint32_t changes = marks[i].changes;
        if (changes % 2 ||
            !atomic_compare_exchange_strong(&marks[i].changes, &changes, changes + 1))
            continue;
        /* Not strcpy, which a host may have replaced with a function that has hooks. */
        volatile char *copy = marks[i].name;
        while ((*copy++ = *name++))
            continue;
        return &marks[i];
    }
    return NULL;
}

void mmrec_call_mark_release(struct mmrec_call_mark *const *mark)
{
    if (*mark)
        (*mark)->changes += (*mark)->changes % 2; /* a handler's fork leaves two to release it */
}

#ifdef __linux__
/* The libc wrappers would be cancellation points inside a forked child's first event. */
bool mmrec_read_line(const char *path, char *text, size_t size)
{
    const long file = MMREC_SYSTEM_CALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    long length = MMREC_SYSTEM_CALL(read, file, text, size - 1);
    MMREC_SYSTEM_CALL(close, file);
    length = length > 0 ? length - (text[length - 1] == '\n') : 0;
    text[length] = 0;
    return length;
}
#endif
