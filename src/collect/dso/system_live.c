/* Asks the running system, through /proc. */
#include "base/clock.h"
#include "collect/dso/kallsyms.h"
#include "collect/dso/system.h"
#include "os/process_memory.h"
#include "os/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* A process that is already gone began no longer ago than records may lag. */
#define RECORD_LAG_NS (5 * NS_PER_S)

/* Copying a program over one that has just run keeps the inode. */
static bool is_newer_than_mapping(const struct dso_search *search, const struct stat *status)
{
    return modified_ns(status) > search->mapped_ns &&
           modified_ns(status) <= clock_ns(CLOCK_REALTIME);
}

/* Most processes map what an earlier one did. An inode that we hold open is never reused. */
static bool try_open_file(struct dso_search *search)
{
    struct dso *dso = dsos_find(search->dsos, search->dso_id->found_key);
    struct stat status;

    if (dso && !fstat(dso->binary.fd, &status) &&
        file_version(&status) == search->dso_id->found_version &&
        !is_newer_than_mapping(search, &status))
        search->dso = dso;
    return search->dso;
}

static bool try_path(struct dso_search *search, const struct fs_view *fs_view, const char *path)
{
    struct stat status;
    /* The kernel's paths hold no links. */
    struct file_query query = {*fs_view, path, .links = LINKS_REFUSED};
    int fd = path[0] == '/' ? dso_search_open(search, query, &status) : -1;

    search->is_in_our_root = fs_view->root_fd < 0;
    if ((fd >= 0 || fd == -EALREADY) && is_newer_than_mapping(search, &status))
        fd_close(&fd);
    return dso_search_consider(search, fd, &status);
}

static bool try_link(struct dso_search *search, const char *link)
{
    struct file_query query = {OWN_FS_VIEW, link, .proc_pid = search->pid};
    struct stat status;

    search->is_in_our_root = false;
    return search->pid &&
           dso_search_consider(search, dso_search_open(search, query, &status), &status);
}

static bool try_root_of(struct dso_search *search, int pid)
{
    if (dso_search_is_stuck(search))
        return false;

    struct fs_view fs_view = fs_view_of_process(pid);
    const struct fs_view root = {.root_fd = fs_view.root_fd};

    search->pid = fs_view.inner_pid ? pid : search->pid;

    bool is_found = root.root_fd >= 0 && try_path(search, &root, search->dso_id->path);

    fs_view_fini(&fs_view);
    return is_found;
}

static const char *find_dso(struct dso_search *search, const struct search_hints *where)
{
    char link[64];

    snprintf(link, sizeof link, "map_files/%" PRIx64 "-%" PRIx64, where->start, where->end);
    search->pid = where->pid;
    if (try_open_file(search) || try_link(search, link) ||
        try_path(search, &OWN_FS_VIEW, search->dso_id->path) || try_root_of(search, where->pid) ||
        try_link(search, "exe") || (where->parent_pid && try_root_of(search, where->parent_pid)))
        return NULL;
    /* An inode number alone may have passed to another file. */
    if (search->build_id || search->dso_id->generation)
        search->dso = dso_search_earlier(search);
    return geteuid() ? "It has been deleted or replaced, or may not be read. As root, pmutop "
                       "reads the copy that the process holds."
                     : "It was deleted or replaced, and its process ended, before it was read.";
}

static size_t read_memory(int tid, uint64_t address, void *bytes, size_t size)
{
    ssize_t count = process_read_memory(tid, &(struct iovec){bytes, size}, 1,
                                        &(struct iovec){(void *)address, size}, 1, 0);

    return count < 0 ? 0 : (size_t)count;
}

/* "7f3a1000-7f3a2000 r-xp 00026000 fe:00 14884973    /usr/lib/libc.so.6" */
static struct record_mmap parse_maps_line(char *at)
{
    struct record_mmap mmap = {.start = strtoull(at, &at, 16)};

    mmap.length = strtoull(at + 1, &at, 16) - mmap.start;
    mmap.is_executable = strnlen(at, 6) == 6 && at[3] == 'x';
    if (mmap.is_executable) {
        mmap.file_offset = strtoull(at + 5, &at, 16);
        mmap.major = (uint32_t)strtoul(at, &at, 16);
        mmap.minor = (uint32_t)strtoul(at + 1, &at, 16);
        mmap.inode = strtoull(at, &at, 10);
        mmap.path = at + strspn(at, " ");
    }
    return mmap;
}

/* 0 or -errno, as process_read_code_maps(). */
static int scan_through(struct maps *maps, int tid)
{
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    char *text;
    int result = process_read_code_maps(tid, MAPPING_LIMIT, &text);

    for (char *rest = text, *line;
         maps->slots.count < MAPPING_LIMIT && (line = strsep(&rest, "\n")) && *line;) {
        struct record_mmap mmap = parse_maps_line(line);

        maps_add(maps, &mmap, now_ns, false);
    }
    free(text);
    if (!result)
        maps->live_tid = tid;
    return result;
}

static bool scan_maps(struct maps *maps)
{
    struct id_list threads = {0};
    int result = scan_through(maps, maps->pid);

    if (result && result != -ETIMEDOUT)
        proc_list_threads(&threads, maps->pid);
    vec_each (tid, &threads.ids)
        if (*tid != maps->pid && result && result != -ETIMEDOUT)
            result = scan_through(maps, *tid);
    vec_free(&threads.ids);
    return result != -ETIMEDOUT;
}

static void locate_jit(struct dso *dso)
{
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    struct proc_stat stat;

    /* The process's start on the wall clock, and rather too early than too late. */
    dso->jit.since_ns = proc_read_stat(&stat, dso->jit.pid, dso->jit.pid)
                            ? now_ns - clock_ns(CLOCK_BOOTTIME) - NS_PER_S + stat.start_ns
                            : now_ns - RECORD_LAG_NS;
    dso->binary.fs_view = fs_view_of_process(dso->jit.pid);
}

const struct system_ops live_system = {
    .kallsyms_path = KALLSYMS_PATH,
    .find_dso = find_dso,
    .read_memory = read_memory,
    .scan_maps = scan_maps,
    .locate_jit = locate_jit,
    .read_modules = modules_read,
};
