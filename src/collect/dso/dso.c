#include "collect/dso/dso.h"

#include "base/hash.h"
#include "collect/dso/awaited.h"
#include "collect/dso/system.h"

/* DSOs that nothing maps are kept for the next short-lived process, and for annotation. */
#define UNUSED_OPEN_LIMIT 32
#define UNUSED_LIMIT 1024

#define FLUSHES_BETWEEN_RELEASES 8

struct dso *dsos_add(struct dsos *dsos, uint64_t key, enum dso_kind kind, const char *path)
{
    static const enum file_kind file_kinds[] = {
        [DSO_FILE] = FILE_USER,
        [DSO_JIT] = FILE_JIT,
        [DSO_KERNEL] = FILE_KERNEL,
        [DSO_MODULE] = FILE_KERNEL,
    };
    struct dso *dso = dsos_find(dsos, key);

    if (!dso) {
        dso = xmalloc(sizeof *dso);
        *dso = (struct dso){
            .file = {.key = key, .kind = file_kinds[kind]},
            .kind = kind,
            .binary = {.fd = -1, .path = xstrdup(path), .fs_view = OWN_FS_VIEW},
            .lock_file = {.key = hash_pair(key, FILE_WAIT), .kind = FILE_WAIT},
            .first_key = key,
        };
        dso->file.path = dso->binary.path;
        map_insert(&dsos->by_key, key)->pointer = dso;
        map_insert(&dsos->by_key, dso->lock_file.key)->pointer = dso;
    }
    dso->last_use = ++dsos->counter;
    return dso;
}

struct dso *dsos_find(const struct dsos *dsos, uint64_t key)
{
    return map_pointer(&dsos->by_key, key);
}

void dso_renew_key(struct dsos *dsos, struct dso *dso)
{
    if (dso->file.key != dso->first_key)
        map_remove(&dsos->by_key, dso->file.key);
    dso->file.key = hash_mix(dso->file.key);
    map_insert(&dsos->by_key, dso->file.key)->pointer = dso;
}

struct dso *dso_hold(struct dso *dso)
{
    if (dso)
        dso->references++;
    return dso;
}

void dso_release(struct dsos *dsos, struct dso *dso)
{
    if (dso && !--dso->references)
        dso->last_use = ++dsos->counter;
}

void dso_close(struct dso *dso)
{
    if (dso->unwind_table)
        dso->free_unwind_table(dso->unwind_table);
    elf_end(dso->elf);
    dso->unwind_table = NULL;
    dso->elf = NULL;
    if (dso->symbols)
        dso->unload_symbols(dso->symbols);
    fd_close(&dso->binary.fd);
    fs_view_fini(&dso->binary.fs_view);
}

static void free_dso(struct dsos *dsos, struct dso *dso)
{
    map_remove(&dsos->by_key, dso->first_key);
    map_remove(&dsos->by_key, dso->file.key);
    map_remove(&dsos->by_key, dso->lock_file.key);
    dso_close(dso);
    if (dso->symbols)
        dso->free_symbols(dso->symbols);
    binary_fini(&dso->binary);
    free(dso->jit.dump_path);
    free(dso->jit.program);
    free(dso);
}

void dso_set_file(struct dso *dso, int fd, const struct stat *status, struct fs_view fs_view)
{
    dso_close(dso);
    fs_view_limit_to_owner(&fs_view, status);
    dso->binary.fd = fd;
    dso->binary.version = file_version(status);
    dso->binary.size = status->st_size;
    dso->binary.fs_view = fs_view;
    dso->problem = NULL;
}

void dso_reopen(struct dso *dso)
{
    struct stat status;

    if (dso->binary.fd >= 0 || !dso->binary.version)
        return;

    int fd = safe_open(&OWN_FS_VIEW, dso->binary.path, LINKS_FOLLOWED, &status);

    if (fd >= 0 && file_version(&status) == dso->binary.version)
        dso_set_file(dso, fd, &status, dso->binary.fs_view);
    else
        fd_close(&fd);
}

Elf *dso_elf(struct dso *dso)
{
    if (!dso->elf)
        dso->elf = elf_open(dso->binary.fd);
    return dso->elf;
}

void dsos_init(struct dsos *dsos)
{
    *dsos = (struct dsos){.system = &live_system};
    dsos->kernel = dso_hold(dsos_add(dsos, hash_text("[kernel]"), DSO_KERNEL, "[kernel]"));
}

static int latest_first(const void *a, const void *b)
{
    return COMPARE((*(struct dso *const *)b)->last_use, (*(struct dso *const *)a)->last_use);
}

/* Of the unused DSOs, leaves so many open and so many known. */
static void shed(struct dsos *dsos, size_t open_limit, size_t limit, bool takes_used)
{
    VEC(struct dso *) unused = {0};
    size_t open_count = 0;

    map_each (entry, &dsos->by_key) {
        struct dso *dso = entry->pointer;

        if (entry->key == dso->first_key && (takes_used || !dso->references))
            vec_push(&unused, dso);
    }
    vec_sort(&unused, latest_first);
    for (size_t i = 0; i < unused.count; i++) {
        struct dso *dso = unused.items[i];
        bool is_open = dso->binary.fd >= 0 || (dso->kind == DSO_JIT && !dso->problem);

        if (i >= limit) {
            free_dso(dsos, dso);
        } else if (is_open && ++open_count > open_limit) {
            dso_close(dso);
            dso->problem = "Its process ended long ago, and it is no longer where it was.";
        }
    }
    vec_free(&unused);
}

void dsos_flush(struct dsos *dsos)
{
    dsos->modules.is_checked = false;
    map_clear(&dsos->modules.seen_pages);
    shed(dsos, UNUSED_OPEN_LIMIT, UNUSED_LIMIT, false);
    if (++dsos->flushes % FLUSHES_BETWEEN_RELEASES)
        return;
    map_each (entry, &dsos->by_key) {
        const struct dso *dso = entry->pointer;

        if (entry->key == dso->first_key)
            elf_release_pages(dso->elf);
    }
}

void dsos_fini(struct dsos *dsos)
{
    dsos_give_up(dsos);
    shed(dsos, 0, 0, true);
    map_each (entry, &dsos->recorded.build_ids)
        free(entry->pointer);
    map_fini(&dsos->recorded.build_ids);
    free(dsos->recorded.anchor_name);
    map_fini(&dsos->modules.seen_pages);
    vec_free(&dsos->modules.list);
    map_fini(&dsos->dso_ids);
    map_fini(&dsos->by_key);
}

void dsos_set_recorded(struct dsos *dsos, struct recorded_time time)
{
    dsos->system = &recorded_system;
    dsos->recorded.time = time;
}

void dsos_expect(struct dsos *dsos, const char *path, const uint8_t *build_id, size_t size)
{
    struct map_entry *entry = map_insert(&dsos->recorded.build_ids, hash_text(path));

    free(entry->pointer);
    entry->pointer = build_id_text(build_id, size);
}

const char *dsos_expected(const struct dsos *dsos, const char *path)
{
    return map_pointer(&dsos->recorded.build_ids, hash_text(path));
}
