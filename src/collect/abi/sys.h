/* The perf system calls. Tests put others in their place, to stand for any PMU or kernel. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <sys/types.h>

/* Each gives -errno on failure. */
struct perf_sys {
    /* A descriptor that is closed on exec. `flags` are further PERF_FLAG_ bits. */
    int (*open)(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                unsigned long flags);
    ssize_t (*read)(int fd, void *buffer, size_t size);
    int (*ioctl)(int fd, unsigned long request, unsigned long argument);

    /* Maps a control page and `size` bytes of ring. */
    int (*map)(int fd, size_t size, struct perf_event_mmap_page **page);
    void (*unmap)(struct perf_event_mmap_page *page, size_t size);
    void (*close)(int fd);
};

extern const struct perf_sys perf_sys_kernel;

/* &perf_sys_kernel. Change it only while no event is open. */
extern const struct perf_sys *perf_sys;
