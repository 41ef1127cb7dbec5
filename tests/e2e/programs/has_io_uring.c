/* Exits 0 if the kernel lets this process use io_uring as the recorder does. */
#include <linux/io_uring.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    struct io_uring_params parameters = {0};
    return syscall(SYS_io_uring_setup, 1, &parameters) < 0 ||
           syscall(SYS_close_range, ~0U, ~0U, 0) < 0;
}
