#include "collect/replay/perf_parts.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* The folder's file "data" has "data.0" and so on beside it. Either it or the folder was named. */
static int open_rings(struct perf_parts *parts, const struct perf_header *header,
                      const struct input *input, const char *stem, struct error *error)
{
    for (size_t number = 0;; number++) {
        char *path = xasprintf("%s%s.%zu", input->name, stem, number);

        if (access(path, F_OK) < 0 && errno == ENOENT) {
            free(path);
            return 0;
        }

        struct perf_part *part = xcalloc(1, sizeof *part);

        part->path = path;
        vec_push(&parts->all, part);
        if (input_open(&part->input, path, input->stop_fd, error) < 0)
            return -1;
        stream_init(&part->stream, &part->input, 0, UINT64_MAX, header->is_swapped);
    }
}

int perf_parts_open(struct perf_parts *parts, const struct perf_header *header, struct input *input,
                    struct error *error)
{
    struct perf_part *first = xcalloc(1, sizeof *first);
    uint64_t end = header->data_offset + header->data_size;

    vec_push(&parts->all, first);
    stream_init(&first->stream, input, header->data_offset,
                end > header->data_offset ? end : UINT64_MAX, header->is_swapped);

    /* A header that perf did not finish does not say that it is a folder's. */
    struct stat status;
    bool is_folder = stat(input->name, &status) == 0 && S_ISDIR(status.st_mode);

    if (!is_folder && !header->is_folder_index)
        return 0;
    return open_rings(parts, header, input, is_folder ? "/data" : "", error);
}

void perf_parts_close(struct perf_parts *parts)
{
    vec_each (each, &parts->all) {
        struct perf_part *part = *each;

        stream_fini(&part->stream);
        if (part->path)
            input_close(&part->input);
        free(part->path);
        free(part);
    }
    vec_free(&parts->all);
}

struct perf_part *perf_parts_earliest(const struct perf_parts *parts)
{
    struct perf_part *earliest = NULL;

    vec_each (part, &parts->all)
        if (!(*part)->has_ended && (!earliest || (*part)->latest_ns < earliest->latest_ns))
            earliest = *part;
    return earliest;
}
