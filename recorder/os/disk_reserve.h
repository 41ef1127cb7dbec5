/* The free space that a recording leaves on its disk, for the measured program's own files. */
#ifndef MMREC_OS_DISK_RESERVE_H
#define MMREC_OS_DISK_RESERVE_H

#include <stdint.h>

/* The size of an open file's file system, or 0 if that does not tell. */
uint64_t mmrec_disk_size(int file);

/* The reserve for a recording that starts now, on the file system of an open file: half of the free
 * space, but from 128 MiB to 1 GiB, and at most a quarter of the file system. */
uint64_t mmrec_disk_reserve(int file);

/* A pool's size, cut down on a file system so small that the pool would crowd out the profile. */
uint64_t mmrec_disk_fit_pool(uint64_t reserve, uint64_t size);

/* How many bytes are free beyond the reserve. UINT64_MAX if the file system does not tell. */
uint64_t mmrec_disk_room(int file, uint64_t reserve);

#endif
