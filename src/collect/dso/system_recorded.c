/* Knows only what a file says, and lends local files that are still the recorded ones. */
#include "collect/dso/system.h"
#include "os/helper.h"

static bool try_path(struct dso_search *search, const char *path)
{
    struct stat status;
    /* Another machine's directories may be links here. */
    struct file_query query = {OWN_FS_VIEW, path, .links = LINKS_FOLLOWED};
    int fd = path[0] == '/' ? dso_search_open(search, query, &status) : -1;

    search->saw_another |= fd >= 0;
    search->is_in_our_root = true;
    return dso_search_consider(search, fd, &status);
}

static const char *find_dso(struct dso_search *search, const struct search_hints *where)
{
    const char *home = getenv("HOME");

    (void)where;
    helper_wait_patiently(NULL);
    search->time = &search->dsos->recorded.time;
    if (!try_path(search, search->dso_id->path) && search->build_id && home) {
        /* perf record keeps a copy of each file that it sampled. */
        char *path = xasprintf("%s/.debug/.build-id/%.2s/%s/elf", home, search->build_id,
                               search->build_id + 2);

        try_path(search, path);
        free(path);
    }
    if (!search->build_id && search->saw_another)
        return "No build id was recorded, so the file at this path cannot be told to be the same. "
               "Record with perf record --buildid-mmap.";
    return search->saw_another ? "The file at this path is another build. Put the recorded one "
                                 "there, or unpack the output of perf archive in ~/.debug."
                               : "It is not on this machine. Put it at this path, or unpack the "
                                 "output of perf archive in ~/.debug.";
}

static void map_kernel(struct dsos *dsos, const struct record_mmap *mmap)
{
    size_t length = strlen(KERNEL_RECORDED_PATH);

    if (!strncmp(mmap->path, KERNEL_RECORDED_PATH, length)) {
        free(dsos->recorded.anchor_name);
        dsos->recorded.anchor_name = xstrdup(mmap->path + length);
        dsos->recorded.anchor_address = mmap->file_offset;
        if (mmap->build_id_size)
            dsos_expect(dsos, KERNEL_RECORDED_PATH, mmap->build_id, mmap->build_id_size);
    } else {
        modules_map(&dsos->modules.list, mmap);
    }
}

const struct system_ops recorded_system = {
    .is_recorded = true,
    .find_dso = find_dso,
    .map_kernel = map_kernel,
};
