#include "recorder/os/disk_reserve.h"

#include <sys/statvfs.h>

#include "recorder/os/system.h"

enum {
    SMALLEST_RESERVE = 128 << 20,
    LARGEST_RESERVE = 1 << 30,
};

static bool measure(int file, uint64_t *size, uint64_t *free_space)
{
    struct statvfs disk = {0};
    mmrec_system_hide_begin();
    bool is_known = MMREC_MARKED(fstatfs, fstatvfs(file, &disk)) == 0 && disk.f_blocks;
    mmrec_system_hide_end();
    *size = (uint64_t)disk.f_blocks * disk.f_frsize;
    *free_space = (uint64_t)disk.f_bavail * disk.f_frsize;
    return is_known;
}

uint64_t mmrec_disk_size(int file)
{
    uint64_t size, free_space;
    return measure(file, &size, &free_space) ? size : 0;
}

uint64_t mmrec_disk_reserve(int file)
{
    uint64_t size, free_space;
    if (!measure(file, &size, &free_space))
        return 0;
    uint64_t wanted = free_space / 2 > SMALLEST_RESERVE ? free_space / 2 : SMALLEST_RESERVE;
    return mmrec_smaller(mmrec_smaller(wanted, LARGEST_RESERVE), size / 4);
}

uint64_t mmrec_disk_fit_pool(uint64_t reserve, uint64_t size)
{
    return reserve && reserve < SMALLEST_RESERVE ? mmrec_smaller(size, reserve / 8) : size;
}

uint64_t mmrec_disk_room(int file, uint64_t reserve)
{
    uint64_t size, free_space;
    if (!measure(file, &size, &free_space))
        return UINT64_MAX;
    return free_space > reserve ? free_space - reserve : 0;
}
