#include "collect/abi/sys.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static long or_errno(long result)
{
    return result < 0 ? -errno : result;
}

static int kernel_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                       unsigned long flags)
{
    /* The kernel writes its own size back into an attribute that it finds too large. */
    struct perf_event_attr copy = *attr;

    copy.size = sizeof copy;
    return (int)or_errno(
        syscall(SYS_perf_event_open, &copy, pid, cpu, group_fd, flags | PERF_FLAG_FD_CLOEXEC));
}

static ssize_t kernel_read(int fd, void *buffer, size_t size)
{
    return or_errno(read(fd, buffer, size));
}

static int kernel_ioctl(int fd, unsigned long request, unsigned long argument)
{
    return (int)or_errno(ioctl(fd, request, argument));
}

static int kernel_map(int fd, size_t size, struct perf_event_mmap_page **page)
{
    void *at = mmap(NULL, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (at == MAP_FAILED)
        return -errno;
    *page = at;
    return 0;
}

static void kernel_unmap(struct perf_event_mmap_page *page, size_t size)
{
    munmap(page, (size_t)getpagesize() + size);
}

static void kernel_close(int fd)
{
    close(fd);
}

const struct perf_sys perf_sys_kernel = {
    .open = kernel_open,
    .read = kernel_read,
    .ioctl = kernel_ioctl,
    .map = kernel_map,
    .unmap = kernel_unmap,
    .close = kernel_close,
};

const struct perf_sys *perf_sys = &perf_sys_kernel;
