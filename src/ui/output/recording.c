/* Appends each interval to a recording as one block. */
#include "base/hash.h"
#include "base/map.h"
#include "model/export.h"
#include "model/query/focus.h"
#include "model/recording/block.h"
#include "ui/output/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

/* Past this the ids are reset, which lets a reader free what only old intervals used. */
#define DEFINITION_BYTES_PER_RESET (RECORDING_DEFINITION_LIMIT / 16)

#define UNNAMED_LIMIT (1 << 18)

struct recorder {
    const char *name;
    int fd;
    bool has_created; /* the file is ours */
    uint64_t blocks;
    struct exporter exporter;
    struct block_codec codec;
    size_t definition_bytes;

    /* Hashes of what the reader has, and may change without being defined anew. */
    uint64_t machine;
    uint64_t notices[NOTICE_TOPIC_COUNT];
    VEC(uint64_t) advice; /* by the reader's id of the file */

    struct map unnamed; /* the places that were written without a symbol */
    uint64_t renames;   /* the catalog's, when they were last looked at */
};

/* A pipe or a device holds nothing that writing would destroy. */
static bool is_passage(const struct stat *status)
{
    return S_ISFIFO(status->st_mode) || S_ISCHR(status->st_mode);
}

static int open_path(struct recorder *recorder, const char *path, struct error *error)
{
    const int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY;
    struct stat status;

    recorder->name = path;
    recorder->fd = open(path, flags | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    recorder->has_created = recorder->fd >= 0;
    if (recorder->has_created)
        return 0;
    if (errno != EEXIST)
        return error_set(error, "cannot create %s: %s", path, strerror(errno));
    if (stat(path, &status) == 0 && is_passage(&status)) {
        recorder->fd = open(path, flags);
        if (recorder->fd < 0)
            return error_set(error, "cannot open %s: %s", path, strerror(errno));
        if (fstat(recorder->fd, &status) == 0 && is_passage(&status))
            return 0;
    }
    return error_set(error, "%s already exists; choose another name, or remove it first", path);
}

static int begin(struct writer_run *run, struct error *error)
{
    const char *path = run->config->output;
    struct recorder *recorder = run->state = xcalloc(1, sizeof *recorder);

    recorder->exporter.omits_args = !run->config->writes_args;
    if (!path || strcmp(path, "-") == 0) {
        recorder->name = "standard output";
        recorder->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    } else if (open_path(recorder, path, error) < 0) {
        return -1;
    }
    if (isatty(recorder->fd))
        return error_usage(error, "a recording is binary, and %s is a terminal; give -o FILE",
                           recorder->name);
    return 0;
}

static int put(struct recorder *recorder, const uint8_t *bytes, size_t size, struct error *error)
{
    while (size) {
        ssize_t done = write(recorder->fd, bytes, size);

        if (done >= 0) {
            bytes += done;
            size -= (size_t)done;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = recorder->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return error_set(error, "cannot write %s: %s%s", recorder->name, strerror(errno),
                             recorder->blocks && errno != EPIPE
                                 ? "; the intervals written so far can be replayed"
                                 : "");
        }
    }
    return 0;
}

static uint64_t hash_of(const char *text)
{
    return text ? hash_text(text) : 0;
}

/* True if it differs from what was known, which it then replaces. */
static bool has_changed(uint64_t *known, uint64_t hash)
{
    bool differs = *known != hash;

    *known = hash;
    return differs;
}

static void add_changes(struct recorder *recorder, struct update *update, const struct model *model)
{
    const struct machine *machine = model->machine;
    const struct exporter *exporter = &recorder->exporter;
    uint64_t texts = hash_pair(hash_of(machine->host),
                               hash_pair(hash_of(machine->cpu_model), hash_of(machine->target)));

    if (has_changed(&recorder->machine,
                    texts + hash_bytes(machine->cpus.items,
                                       machine->cpus.count * sizeof *machine->cpus.items)) ||
        update->resets_ids)
        update->machine = machine_copy(machine);
    for (enum notice_topic topic = 0; topic < NOTICE_TOPIC_COUNT; topic++)
        if (has_changed(&recorder->notices[topic], hash_of(model->notices[topic])))
            vec_push(&update->notices, (struct notice){topic, xstrdup(model->notices[topic])});
    if (!update->interval)
        return;
    vec_resize(&recorder->advice, exporter->counts[ID_FILE] + 1);
    for (size_t id = 1; id < exporter->ids[ID_FILE].count; id++) {
        const struct catalog_file *file = &model->catalog.files.items[id];
        uint32_t known = exporter->ids[ID_FILE].items[id];
        bool is_just_defined = known + update->files.count > exporter->counts[ID_FILE];

        if (known && has_changed(&recorder->advice.items[known], hash_of(file->advice)) &&
            !is_just_defined)
            vec_push(&update->advice, (struct file_advice){file->file.key, xstrdup(file->advice)});
    }
}

/* A name goes by its place, so it reaches earlier intervals even after the ids were reset. */
static void add_late_names(struct recorder *recorder, struct update *update,
                           const struct catalog *catalog)
{
    vec_each (name, &update->names) {
        uint64_t place = hash_pair(name->file_key, name->offset);

        if (!name->lacks_symbol)
            map_remove(&recorder->unnamed, place);
        else if (recorder->unnamed.count < UNNAMED_LIMIT)
            map_insert(&recorder->unnamed, place);
    }
    if (!has_changed(&recorder->renames, catalog->renames))
        return;
    for (size_t id = 1; id < catalog->frames.count && recorder->unnamed.count; id++) {
        const struct catalog_frame *frame = &catalog->frames.items[id];
        const struct function *function = &catalog->functions.items[frame->function];
        uint64_t place = hash_pair(catalog->files.items[frame->file].file.key, frame->offset);

        if (!function->is_pending && !function->lacks_symbol &&
            map_find(&recorder->unnamed, place)) {
            vec_push(&update->names, frame_name_of(catalog, frame));
            map_remove(&recorder->unnamed, place);
        }
    }
}

/* Takes the update. */
static int append(struct recorder *recorder, struct update *update, const struct model *model,
                  struct error *error)
{
    struct block_codec *codec = &recorder->codec;
    uint8_t header[RECORDING_HEADER_SIZE];

    if (update->resets_ids)
        recorder->definition_bytes = 0;
    add_changes(recorder, update, model);
    add_late_names(recorder, update, &model->catalog);

    struct payload_cost cost = payload_encode(&codec->payload, update);

    update_free(update);
    if (cost.bytes > PAYLOAD_MEMORY_LIMIT || codec->payload.data.count > BLOCK_SIZE_LIMIT)
        return error_set(error, "cannot write %s: an interval is over 64 MiB; give a shorter -d",
                         recorder->name);
    recorder->definition_bytes += cost.definition_bytes;
    if (recorder->definition_bytes > DEFINITION_BYTES_PER_RESET)
        exporter_fini(&recorder->exporter);
    block_pack(codec);
    recording_header_write(header, RECORDING_VERSION);
    if ((!recorder->blocks && put(recorder, header, sizeof header, error) < 0) ||
        put(recorder, codec->block.data.items, codec->block.data.count, error) < 0)
        return -1;
    recorder->blocks++;
    return 0;
}

static int write_interval(struct writer_run *run, const struct scope *scope, struct error *error)
{
    struct recorder *recorder = run->state;
    struct interval *excerpt = excerpt_of(scope);
    struct update *update = exporter_update(&recorder->exporter, scope->model,
                                            excerpt ? excerpt : scope->span.items[0]);

    interval_free(excerpt);
    return append(recorder, update, scope->model, error);
}

static int end(struct writer_run *run, const struct scope *scope, struct error *error)
{
    struct recorder *recorder = run->state;
    struct update *update = update_new();

    update->ends = true;
    update->failure = xstrdup(scope->model->failure);
    if (append(recorder, update, scope->model, error) < 0)
        return -1;
    /* Some file systems report a full disk only now. */
    if (recorder->has_created && fdatasync(recorder->fd) < 0 && errno != EINVAL)
        return error_set(error, "cannot write %s: %s", recorder->name, strerror(errno));
    return 0;
}

static void close_recorder(struct writer_run *run)
{
    struct recorder *recorder = run->state;

    if (recorder->has_created && !recorder->blocks)
        unlink(recorder->name);
    if (recorder->fd >= 0)
        close(recorder->fd);
    vec_free(&recorder->advice);
    map_fini(&recorder->unnamed);
    exporter_fini(&recorder->exporter);
    block_codec_fini(&recorder->codec);
    free(recorder);
}

const struct writer recording_writer = {
    .name = "recording",
    .delivery = DELIVER_OWN,
    .is_binary = true,
    .is_unlisted = true,
    .begin = begin,
    .interval = write_interval,
    .end = end,
    .close = close_recorder,
};
