/*
 * What is read from another process's address space. Each waits for its mmap lock, and maybe for a
 * page of a file, so the helper does the reading.
 */
#pragma once

#include <stdint.h>
#include <sys/uio.h>

/* As process_vm_readv() with one local range that fits the others. Fails with ETIMEDOUT while a
 * read is stuck. */
ssize_t process_read_memory(pid_t tid, const struct iovec *local, unsigned long local_count,
                            const struct iovec *remote, unsigned long remote_count,
                            unsigned long flags);

/* As proc_read_args(). */
char *process_read_cmdline(int pid, uint32_t *size);

/*
 * The executable lines of /proc/TID/maps, at most `limit`, as text for the caller to free.
 * 0, or else NULL and -errno: -ESRCH if the thread shows no memory at all.
 */
int process_read_code_maps(int tid, size_t limit, char **text);
