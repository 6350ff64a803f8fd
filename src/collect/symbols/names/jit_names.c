#include "collect/symbols/names/jit_names.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "collect/symbols/names/advice.h"
#include "collect/symbols/names/jit_file.h"

#include <errno.h>
#include <fcntl.h>

#define FRAME_LIMIT 65536

struct jit_frame {
    uint64_t address;
    uint64_t file_key;
    uint64_t name_hash; /* 0 while it has no name */
    const struct jit_file *file;
    const struct jit_entry *entry; /* with `file`: the latest that covers it, during one answer */
};

struct jit_frames {
    VEC(struct jit_frame) list; /* by address */
};

struct jit_names {
    struct jit_file files[JIT_FORMAT_COUNT];
    struct jit_frames known;
};

struct jit_names *jit_names_new(void)
{
    struct jit_names *names = xcalloc(1, sizeof *names);

    for (enum jit_format format = 0; format < JIT_FORMAT_COUNT; format++)
        names->files[format] = (struct jit_file){.format = format, .fd = -1};
    return names;
}

void jit_names_free(struct jit_names *names)
{
    if (!names)
        return;
    for (enum jit_format format = 0; format < JIT_FORMAT_COUNT; format++) {
        fd_close(&names->files[format].fd);
        vec_free(&names->files[format].entries);
    }
    vec_free(&names->known.list);
    free(names);
}

static bool is_made_after(int fd, uint64_t time_ns)
{
    struct statx status;

    return statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) || !(status.stx_mask & STATX_BTIME) ||
           (uint64_t)status.stx_btime.tv_sec > time_ns / NS_PER_S;
}

/* Anyone may write in /tmp. Gives why the file is not taken as the process's, or NULL. */
static const char *objection(const struct jit_source *source, const struct fs_view *fs_view, int fd,
                             const struct stat *status)
{
    if (fd == -ETIMEDOUT)
        return "is on a file system that has not answered";
    if (fd == -EMFILE)
        return "would take pmutop past ulimit -n";
    if (fd < 0)
        return fd == -ENOTSUP || fd == -ELOOP ? "is not a regular file"
                                              : "cannot be read by the process's user";
    if (status->st_nlink > 1)
        return "is a hard link";
    if (fs_view->inner_pid && status->st_uid && status->st_uid != fs_view->uid)
        return "belongs to another user";
    if (modified_ns(status) < source->since_ns ||
        (source->until_ns && is_made_after(fd, source->until_ns)))
        return "is from another process with the same number";
    return NULL;
}

/* The file may have been replaced. If it is gone, as a container's /tmp goes, the old one stays. */
static void reopen(struct jit_file *file, const char *path, const struct jit_source *source,
                   const struct fs_view *fs_view, char **refusal)
{
    struct stat status;
    int fd = safe_open(fs_view, path, LINKS_ON_THE_WAY, &status);
    const char *reason = objection(source, fs_view, fd, &status);

    if (!reason) {
        fd_close(&file->fd);
        file->fd = fd;
        return;
    }
    if (fd != -ENOENT && !*refusal)
        *refusal = xasprintf("%s %s, so it was not read.", path, reason);
    fd_close(&fd);
}

static void match(struct jit_frames *frames, const struct jit_file *file, size_t first)
{
    for (size_t i = first; frames->list.count && i < file->entries.count; i++) {
        const struct jit_entry *entry = &file->entries.items[i];

        for (size_t after = COUNT_UP_TO(&frames->list, address, entry->start + entry->size - 1);
             after && frames->list.items[after - 1].address >= entry->start; after--) {
            frames->list.items[after - 1].file = file;
            frames->list.items[after - 1].entry = entry;
        }
    }
}

/* True if the frame had another name, which it keeps. */
static bool name_frame(struct jit_frame *frame, bool is_new, struct answers *answers)
{
    const struct jit_entry *entry = frame->entry;
    struct unnamed_frame place = {frame->file_key, frame->address};
    char *name = entry ? jit_file_name(frame->file, entry) : NULL;

    frame->entry = NULL;
    if (name && !frame->name_hash) {
        frame->name_hash = hash_text(name);
        answer(answers, place, name, entry->start, entry->size);
        return false;
    }
    if (is_new)
        answer(answers, place, NULL, 0, 0);

    bool differs = name && hash_text(name) != frame->name_hash;

    free(name);
    return differs;
}

static int by_address(const void *a, const void *b)
{
    return COMPARE(((const struct jit_frame *)a)->address, ((const struct jit_frame *)b)->address);
}

/* Adds the new frames. Once the file has a new key, the named ones have nothing more to learn. */
static void remember(struct jit_frames *known, const struct jit_frames *added, bool is_renewed)
{
    size_t kept = 0;

    if (known->list.count + added->list.count > FRAME_LIMIT)
        known->list.count = 0;
    vec_each (frame, &added->list)
        vec_push(&known->list, *frame);
    vec_each (frame, &known->list)
        if (!is_renewed || !frame->name_hash)
            known->list.items[kept++] = *frame;
    known->list.count = kept;
    if (added->list.count)
        vec_sort(&known->list, by_address);
}

bool jit_names_answer(struct jit_names *names, const struct jit_source *source,
                      const struct fs_view *fs_view, const struct questions *questions,
                      struct answers *answers)
{
    char *map_path =
        xasprintf("/tmp/perf-%d.map", fs_view->inner_pid ? fs_view->inner_pid : source->pid);
    const char *paths[JIT_FORMAT_COUNT] = {[JIT_MAP] = map_path, [JIT_DUMP] = source->dump_path};
    struct jit_frames added = {0};
    char *refusal = NULL;
    bool is_reused = false;

    vec_each (frame, &questions->frames)
        vec_push(&added.list,
                 (struct jit_frame){.address = frame->offset, .file_key = frame->file_key});
    vec_sort(&added.list, by_address);
    for (enum jit_format format = 0; format < JIT_FORMAT_COUNT; format++) {
        struct jit_file *file = &names->files[format];

        if (paths[format])
            reopen(file, paths[format], source, fs_view, &refusal);
        match(&names->known, file, jit_file_update(file));
        match(&added, file, 0);
    }
    vec_each (frame, &names->known.list)
        is_reused |= name_frame(frame, false, answers);
    vec_each (frame, &added.list)
        name_frame(frame, true, answers);
    remember(&names->known, &added, is_reused);
    vec_each (frame, &names->known.list)
        answers->may_improve |= !frame->name_hash;
    if (answers->may_improve)
        answers->advice = refusal ? xstrdup(refusal)
                                  : advice_for_jit(source->program, source->pid, map_path,
                                                   names->files[JIT_MAP].fd >= 0 ||
                                                       names->files[JIT_DUMP].fd >= 0);
    vec_free(&added.list);
    free(refusal);
    free(map_path);
    return is_reused;
}
