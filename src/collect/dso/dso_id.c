#include "collect/dso/dso_id.h"

#include "base/clock.h"
#include "base/hash.h"

#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#define DELETED " (deleted)"

struct claim *claim_new(struct images *images, const struct record_mmap *mmap)
{
    dev_t device = makedev(mmap->major, mmap->minor);
    uint64_t key = hash_pair(hash_pair(hash_text(mmap->path), device),
                             hash_pair(mmap->inode, mmap->inode_generation));

    if (mmap->build_id_size)
        key = hash_pair(key, hash_bytes(mmap->build_id, mmap->build_id_size));

    struct map_entry *entry = map_insert(&images->claims, key);
    struct claim *claim = entry->pointer;

    if (!claim) {
        size_t length = strlen(mmap->path);

        claim = entry->pointer = xmalloc(sizeof *claim);
        *claim = (struct claim){
            .key = key,
            .path = xstrdup(mmap->path),
            .build_id = build_id_text(mmap->build_id, mmap->build_id_size),
            .device = device,
            .inode = mmap->inode,
            .generation = mmap->inode_generation,
        };
        if (length > strlen(DELETED) && !strcmp(claim->path + length - strlen(DELETED), DELETED))
            claim->path[length - strlen(DELETED)] = '\0';
    }
    claim->references++;
    return claim;
}

void claim_release(struct images *images, struct claim *claim)
{
    if (!claim || --claim->references)
        return;
    map_remove(&images->claims, claim->key);
    free(claim->path);
    free(claim->build_id);
    free(claim);
}

struct search {
    struct images *images;
    struct claim *claim;
    const char *build_id; /* the one wanted, or NULL */
    int pid;              /* whose view the image gets, or 0 */
    bool saw_another;     /* a file was at the path, but not this one */
    bool is_in_our_root;
    uint64_t mapped_ns;
    struct image *image;
};

static bool is_same_inode(const struct search *search, int fd, const struct stat *status)
{
    const struct claim *claim = search->claim;
    struct statfs system;
    long generation = 0;

    if (!claim->inode || status->st_ino != claim->inode)
        return false;

    /* Inode numbers are reused, at once by a linker that replaces its output. */
    bool has_generation = claim->generation && !ioctl(fd, FS_IOC_GETVERSION, &generation);

    if (has_generation && (uint32_t)generation != (uint32_t)claim->generation)
        return false;
    if (search->images->offline.is_on) {
        struct recorded_time time = search->images->offline.time;

        if (has_generation)
            return modified_ns(status) <= time.written_ns;
        /* perf knows none for what was mapped before it began, and many file systems have none. */
        if (timespec_ns(status->st_ctim) > time.begun_ns)
            return false;
    }
    /* These two give stat() another device than they give the mapping. */
    return status->st_dev == claim->device ||
           (!fstatfs(fd, &system) &&
            (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC));
}

/* Copies of one build, such as each container has, are one image. */
static uint64_t key_of(const char *path, const char *build_id, const struct stat *status)
{
    uint64_t owned = hash_pair(status->st_uid, (uint64_t)status->st_size);

    return hash_pair(hash_text(path),
                     build_id ? hash_pair(hash_text(build_id), owned) : file_version(status));
}

static void take(struct search *search, int *fd, const struct stat *status, const char *build_id)
{
    struct claim *claim = search->claim;
    struct image *image =
        images_add(search->images, key_of(claim->path, build_id, status), IMAGE_FILE, claim->path);

    if (!image->binary.build_id)
        image->file.build_id = image->binary.build_id = xstrdup(build_id);
    /* The unwinder may be using the tables of an image that is mapped. */
    if (image->binary.fd < 0 || (!image->references && !binary_is_intact(&image->binary))) {
        struct view view = search->pid ? view_of_process(search->pid) : OWN_VIEW;

        /* The process has just gone, and its file may be from a container. */
        if (!view.inner_pid && !search->is_in_our_root)
            view_limit_to_anyone(&view);
        image_set_file(image, *fd, status, view);
        *fd = -1;
    }
    claim->found_version = file_version(status);
    claim->found_key = image->file.key;
    search->image = image;
}

static void take_if_same_build(struct search *search, int *fd, const struct stat *status)
{
    char *build_id = file_build_id(*fd);

    if (!search->build_id || build_id_matches(search->build_id, build_id))
        take(search, fd, status, build_id);
    free(build_id);
}

static struct image *found_earlier(const struct search *search)
{
    struct image *image = images_find(search->images, search->claim->found_key);

    return image && binary_is_intact(&image->binary) ? image : NULL;
}

/* Takes the descriptor, which may be an error. True if it is the file. */
static bool consider(struct search *search, int fd, const struct stat *status)
{
    if (fd < 0)
        return false;
    if (file_version(status) == search->claim->found_version)
        search->image = found_earlier(search);
    if (!search->image && (search->build_id || is_same_inode(search, fd, status)))
        take_if_same_build(search, &fd, status);
    fd_close(&fd);
    return search->image;
}

static bool try_path(struct search *search, const struct view *view, const char *path)
{
    /* The kernel's paths hold no links, but another machine's directories may be links here. */
    enum links links = search->images->offline.is_on ? LINKS_FOLLOWED : LINKS_REFUSED;
    struct stat status;
    int fd = path[0] == '/' ? guard_open(view, path, links, &status) : -1;

    search->saw_another |= fd >= 0;
    search->is_in_our_root = view->root_fd < 0;
    /* Copying a program over one that has just run keeps the inode. */
    if (fd >= 0 && !search->images->offline.is_on && modified_ns(&status) > search->mapped_ns &&
        modified_ns(&status) <= clock_ns(CLOCK_REALTIME))
        fd_close(&fd);
    return consider(search, fd, &status);
}

static bool try_link(struct search *search, const char *link)
{
    struct stat status;

    search->is_in_our_root = false;
    return consider(search, guard_open_proc(search->pid, link, &status), &status);
}

static bool try_root_of(struct search *search, int pid)
{
    struct view view = view_of_process(pid);
    const struct view root = {.root_fd = view.root_fd};

    search->pid = view.inner_pid ? pid : search->pid;

    bool is_found = root.root_fd >= 0 && try_path(search, &root, search->claim->path);

    view_fini(&view);
    return is_found;
}

static void search_live(struct search *search, const struct whereabouts *where)
{
    char link[64];

    snprintf(link, sizeof link, "map_files/%" PRIx64 "-%" PRIx64, where->start, where->end);
    search->pid = where->pid;
    if (try_link(search, link) || try_path(search, &OWN_VIEW, search->claim->path) ||
        try_root_of(search, where->pid) || try_link(search, "exe") ||
        (where->parent_pid && try_root_of(search, where->parent_pid)))
        return;
    /* An inode number alone may have passed to another file. */
    if (search->build_id || search->claim->generation)
        search->image = found_earlier(search);
}

static void search_offline(struct search *search)
{
    const char *home = getenv("HOME");

    if (try_path(search, &OWN_VIEW, search->claim->path) || !search->build_id || !home)
        return;

    /* perf record keeps a copy of each file that it sampled. */
    char *path =
        xasprintf("%s/.debug/.build-id/%.2s/%s/elf", home, search->build_id, search->build_id + 2);

    try_path(search, &OWN_VIEW, path);
    free(path);
}

/* Every 64-bit process has the vDSO that we have. */
static void search_vdso(struct search *search, const struct whereabouts *where)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    struct stat status;

    if (!header || where->start <= UINT32_MAX ||
        (search->images->offline.is_on && !search->build_id) ||
        (search->image = found_earlier(search)))
        return;

    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    int fd = memfd_create("vdso", MFD_CLOEXEC);

    if (fd >= 0 && write(fd, header, size) == (ssize_t)size && !fstat(fd, &status))
        take_if_same_build(search, &fd, &status);
    fd_close(&fd);
}

static const char *problem_of(const struct search *search)
{
    if (search->claim->path[0] != '/')
        return "It is part of the kernel, and has no file here.";
    if (!search->images->offline.is_on)
        return geteuid() ? "It has been deleted or replaced, or may not be read. As root, pmutop "
                           "reads the copy that the process holds."
                         : "It was deleted or replaced, and its process ended, before it was read.";
    if (!search->build_id && search->saw_another)
        return "No build id was recorded, so the file at this path cannot be told to be the same. "
               "Record with perf record --buildid-mmap.";
    return search->saw_another ? "The file at this path is another build. Put the recorded one "
                                 "there, or unpack the output of perf archive in ~/.debug."
                               : "It is not on this machine. Put it at this path, or unpack the "
                                 "output of perf archive in ~/.debug.";
}

struct image *claim_resolve(struct images *images, struct claim *claim,
                            const struct whereabouts *where)
{
    struct search search = {
        .images = images,
        .claim = claim,
        .mapped_ns = where->mapped_ns,
        .build_id = claim->build_id ? claim->build_id : images_expected(images, claim->path),
    };

    if (!strcmp(claim->path, "[vdso]"))
        search_vdso(&search, where);
    else if (images->offline.is_on)
        search_offline(&search);
    else
        search_live(&search, where);
    if (search.image)
        return search.image;

    struct image *image = images_add(images, claim->key, IMAGE_FILE, claim->path);

    if (!image->binary.build_id)
        image->file.build_id = image->binary.build_id = xstrdup(search.build_id);
    image->problem = problem_of(&search);
    return image;
}
