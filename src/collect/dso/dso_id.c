#include "collect/dso/dso_id.h"

#include "base/clock.h"
#include "base/hash.h"
#include "collect/dso/awaited.h"
#include "collect/dso/system.h"

#include <errno.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#define DELETED " (deleted)"

struct dso_id *dso_id_new(struct dsos *dsos, const struct record_mmap *mmap)
{
    dev_t device = makedev(mmap->major, mmap->minor);
    uint64_t key = hash_pair(hash_pair(hash_text(mmap->path), device),
                             hash_pair(mmap->inode, mmap->inode_generation));

    if (mmap->build_id_size)
        key = hash_pair(key, hash_bytes(mmap->build_id, mmap->build_id_size));

    struct map_entry *entry = map_insert(&dsos->dso_ids, key);
    struct dso_id *dso_id = entry->pointer;

    if (!dso_id) {
        size_t length = strlen(mmap->path);

        dso_id = entry->pointer = xmalloc(sizeof *dso_id);
        *dso_id = (struct dso_id){
            .key = key,
            .path = xstrdup(mmap->path),
            .build_id = build_id_text(mmap->build_id, mmap->build_id_size),
            .device = device,
            .inode = mmap->inode,
            .generation = mmap->inode_generation,
        };
        if (length > strlen(DELETED) && !strcmp(dso_id->path + length - strlen(DELETED), DELETED))
            dso_id->path[length - strlen(DELETED)] = '\0';
    }
    dso_id->references++;
    return dso_id;
}

void dso_id_release(struct dsos *dsos, struct dso_id *dso_id)
{
    if (!dso_id || --dso_id->references)
        return;
    map_remove(&dsos->dso_ids, dso_id->key);
    free(dso_id->path);
    free(dso_id->build_id);
    free(dso_id);
}

static bool is_same_inode(const struct dso_search *search, int fd, const struct stat *status)
{
    const struct dso_id *dso_id = search->dso_id;
    struct statfs system;
    long generation = 0;

    if (!dso_id->inode || status->st_ino != dso_id->inode)
        return false;

    /* Inode numbers are reused, at once by a linker that replaces its output. */
    bool has_generation = dso_id->generation && !ioctl(fd, FS_IOC_GETVERSION, &generation);

    if (has_generation && (uint32_t)generation != (uint32_t)dso_id->generation)
        return false;
    if (search->time && has_generation)
        return modified_ns(status) <= search->time->written_ns;
    /* perf knows none for what was mapped before it began, and many file systems have none. */
    if (search->time && timespec_ns(status->st_ctim) > search->time->begun_ns)
        return false;
    /* These two give stat() another device than they give the mapping. */
    return status->st_dev == dso_id->device ||
           (!fstatfs(fd, &system) &&
            (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC));
}

/* Copies of one build, such as each container has, are one DSO. */
static uint64_t key_of(const char *path, const char *build_id, const struct stat *status)
{
    uint64_t owned = hash_pair(status->st_uid, (uint64_t)status->st_size);

    return hash_pair(hash_text(path),
                     build_id ? hash_pair(hash_text(build_id), owned) : file_version(status));
}

static void take_if_same_build(struct dso_search *search, int *fd, const struct stat *status)
{
    struct dso_id *dso_id = search->dso_id;
    char *build_id = file_build_id(*fd);

    if (search->build_id && !build_id_matches(search->build_id, build_id)) {
        free(build_id);
        return;
    }

    struct dso *dso =
        dsos_add(search->dsos, key_of(dso_id->path, build_id, status), DSO_FILE, dso_id->path);

    if (!dso->binary.build_id)
        dso->file.build_id = dso->binary.build_id = xstrdup(build_id);
    /* The unwinder may be using the tables of a DSO that is mapped. */
    if (dso->binary.fd < 0 || (!dso->references && !binary_is_intact(&dso->binary))) {
        struct fs_view fs_view = search->pid ? fs_view_of_process(search->pid) : OWN_FS_VIEW;

        /* The process has just gone, and its file may be from a container. */
        if (!fs_view.inner_pid && !search->is_in_our_root)
            fs_view_limit_to_anyone(&fs_view);
        dso_set_file(dso, *fd, status, fs_view);
        *fd = -1;
    }
    dso_id->found_version = file_version(status);
    dso_id->found_key = dso->file.key;
    search->dso = dso;
    free(build_id);
}

struct dso *dso_search_earlier(const struct dso_search *search)
{
    struct dso *dso = dsos_find(search->dsos, search->dso_id->found_key);

    return dso && binary_is_intact(&dso->binary) ? dso : NULL;
}

static const char *problem_of_error(int error)
{
    switch (-error) {
    case ETIMEDOUT:
        return "Its file system has not answered.";
    case EMFILE:
        return PROBLEM_NO_DESCRIPTOR;
    case ENFILE:
        return "The machine has too many files open. Raise fs.file-max.";
    case ENOMEM:
        return "There was not enough memory to read it.";
    case EFBIG:
        return "It is over 1 GiB and not on a local file system. Run a local copy.";
    case EIO:
    case ENOTCONN:
    case ECONNABORTED:
        return "Its file system failed to read it.";
    default:
        return NULL;
    }
}

bool dso_search_is_stuck(const struct dso_search *search)
{
    return search->error == -ETIMEDOUT;
}

int dso_search_open(struct dso_search *search, struct file_query query, struct stat *status)
{
    if (dso_search_is_stuck(search))
        return search->error;
    query.key = hash_pair(search->dso_id->key, search->attempts++);
    query.known_version = dso_search_earlier(search) ? search->dso_id->found_version : 0;

    int fd = safe_open_query(&query, status);

    if (problem_of_error(fd))
        search->error = fd;
    return fd;
}

bool dso_search_consider(struct dso_search *search, int fd, const struct stat *status)
{
    if (fd < 0 && fd != -EALREADY)
        return false;
    if (file_version(status) == search->dso_id->found_version)
        search->dso = dso_search_earlier(search);
    if (!search->dso && fd >= 0 && (search->build_id || is_same_inode(search, fd, status)))
        take_if_same_build(search, &fd, status);
    fd_close(&fd);
    return search->dso;
}

/* Every 64-bit process has the vDSO that we have. */
static void search_vdso(struct dso_search *search, const struct search_hints *where)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    struct stat status;

    if (!header || where->start <= UINT32_MAX ||
        (search->dsos->system->is_recorded && !search->build_id) ||
        (search->dso = dso_search_earlier(search)))
        return;

    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    int fd = memfd_create("vdso", MFD_CLOEXEC);

    if (fd >= 0 && write(fd, header, size) == (ssize_t)size && !fstat(fd, &status))
        take_if_same_build(search, &fd, &status);
    fd_close(&fd);
}

struct dso_search dso_id_search(struct dsos *dsos, struct dso_id *dso_id,
                                const struct search_hints *where)
{
    struct dso_search search = {
        .dsos = dsos,
        .dso_id = dso_id,
        .mapped_ns = where->mapped_ns,
        .build_id = dso_id->build_id ? dso_id->build_id : dsos_expected(dsos, dso_id->path),
    };

    if (!strcmp(dso_id->path, "[vdso]"))
        search_vdso(&search, where);
    else
        search.problem = dsos->system->find_dso(&search, where);
    if (search.error)
        search.problem = problem_of_error(search.error);
    else if (dso_id->path[0] != '/')
        search.problem = "It is part of the kernel, and has no file here.";
    return search;
}

struct dso *dso_id_resolve(struct dsos *dsos, struct dso_id *dso_id,
                           const struct search_hints *where)
{
    uint64_t key = dso_id->key;
    struct dso *dso;

    /* One whose file came late keeps it for its own mappings, and no longer stands in. */
    while ((dso = dsos_find(dsos, key)) && dso->binary.version)
        key = hash_mix(key);
    if (dso && dso->is_awaited)
        return dso;

    struct dso_search search = dso_id_search(dsos, dso_id, where);

    if (search.dso)
        return search.dso;
    dso = dsos_add(dsos, key, DSO_FILE, dso_id->path);
    if (!dso->binary.build_id)
        dso->file.build_id = dso->binary.build_id = xstrdup(search.build_id);
    dso->problem = search.problem;
    if (dso_search_is_stuck(&search))
        dso_await(dsos, dso, dso_id, where);
    return dso;
}
