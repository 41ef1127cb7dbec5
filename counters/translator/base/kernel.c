#include "counters/translator/base/kernel.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <time.h>

#include "counters/translator/base/thread.h"

unsigned settings;

enum {
    UNLOCKED,
    LOCKED,
    CONTENDED,
    SPINS = 100,
};

static struct mutex lock;

/* A child of vfork may outlive its parent, which has then died with the lock. One child takes over.
 */
static bool inherits_lock(int parent_id)
{
    static atomic_bool is_inherited;
    const long now = kernel_call(SYS_getppid); /* 0 in a new namespace */
    return now && now != parent_id && !atomic_exchange(&is_inherited, true);
}

void mutex_take(struct mutex *mutex)
{
    for (int spin = 0; spin < SPINS; spin++) {
        int expected = UNLOCKED;
        if (mutex->state == UNLOCKED &&
            atomic_compare_exchange_weak(&mutex->state, &expected, LOCKED))
            return;
        __asm__ volatile("pause");
    }
    const int parent_id = mutex == &lock ? thread_current()->process->parent_id : 0;
    const struct timespec patience = {.tv_nsec = 100000000};
    while (atomic_exchange(&mutex->state, CONTENDED) != UNLOCKED)
        if (kernel_call(SYS_futex, &mutex->state, FUTEX_WAIT_PRIVATE, CONTENDED,
                        parent_id ? &patience : NULL) == -ETIMEDOUT &&
            inherits_lock(parent_id))
            return;
}

void mutex_release(struct mutex *mutex)
{
    if (atomic_exchange(&mutex->state, UNLOCKED) == CONTENDED)
        kernel_call(SYS_futex, &mutex->state, FUTEX_WAKE_PRIVATE, 1);
}

void lock_take(void)
{
    mutex_take(&lock);
}

void lock_release(void)
{
    mutex_release(&lock);
}

char *text_append(char *to, const char *text)
{
    while ((*to = *text++))
        to++;
    return to;
}

char *text_append_number(char *to, uint64_t number, unsigned base)
{
    if (number >= base)
        to = text_append_number(to, number / base, base);
    return text_append(to, (const char[]){"0123456789abcdef"[number % base], 0});
}

char *text_append_descriptor(char to[static DESCRIPTOR_PATH_SIZE], int descriptor)
{
    return text_append_number(text_append(to, "/proc/thread-self/fd/"), (uint32_t)descriptor, 10);
}

uint64_t text_take_number(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = 10 * number + (uint64_t)(**text - '0');
    *text += **text != 0;
    return number;
}

const char *text_after(const char *text, const char *prefix)
{
    for (; *prefix; prefix++)
        if (*text++ != *prefix)
            return NULL;
    return text;
}

bool text_has_base_name(const char *path, const char *name)
{
    const size_t length = strlen(path), size = strlen(name);
    return length >= size && text_after(path + length - size, name) &&
           (length == size || path[length - size - 1] == '/');
}
