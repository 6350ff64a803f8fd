/* Asks the running system, through /proc. */
#include "base/clock.h"
#include "collect/dso/kallsyms.h"
#include "collect/dso/system.h"
#include "os/procfs.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

/* A process that is already gone began no longer ago than records may lag. */
#define RECORD_LAG_NS (5 * NS_PER_S)

static bool try_path(struct dso_search *search, const struct fs_view *fs_view, const char *path)
{
    struct stat status;
    /* The kernel's paths hold no links. */
    int fd = path[0] == '/' ? safe_open(fs_view, path, LINKS_REFUSED, &status) : -1;

    search->is_in_our_root = fs_view->root_fd < 0;
    /* Copying a program over one that has just run keeps the inode. */
    if (fd >= 0 && modified_ns(&status) > search->mapped_ns &&
        modified_ns(&status) <= clock_ns(CLOCK_REALTIME))
        fd_close(&fd);
    return dso_search_consider(search, fd, &status);
}

static bool try_link(struct dso_search *search, const char *link)
{
    struct stat status;

    search->is_in_our_root = false;
    return dso_search_consider(search, safe_open_proc(search->pid, link, &status), &status);
}

static bool try_root_of(struct dso_search *search, int pid)
{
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
    if (try_link(search, link) || try_path(search, &OWN_FS_VIEW, search->dso_id->path) ||
        try_root_of(search, where->pid) || try_link(search, "exe") ||
        (where->parent_pid && try_root_of(search, where->parent_pid)))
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
    ssize_t count = process_vm_readv(tid, &(struct iovec){bytes, size}, 1,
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
        at[strcspn(at, "\n")] = '\0';
        mmap.path = at + strspn(at, " ");
    }
    return mmap;
}

/* False if the thread shows no memory at all. */
static bool scan_through(struct maps *maps, int tid)
{
    char path[64];
    char *line = NULL;
    size_t room = 0;
    size_t count = 0;
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);

    snprintf(path, sizeof path, "/proc/%d/maps", tid);

    FILE *file = fopen(path, "re");

    if (!file)
        return false;
    for (; maps->slots.count < MAPPING_LIMIT && getline(&line, &room, file) > 0; count++) {
        struct record_mmap mmap = parse_maps_line(line);

        maps_add(maps, &mmap, now_ns, false);
    }
    free(line);
    fclose(file);
    if (count)
        maps->live_tid = tid;
    return count;
}

static void scan_maps(struct maps *maps)
{
    struct id_list threads = {0};

    if (scan_through(maps, maps->pid))
        return;
    proc_list_threads(&threads, maps->pid);
    vec_each (tid, &threads.ids)
        if (*tid != maps->pid && scan_through(maps, *tid))
            break;
    vec_free(&threads.ids);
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
