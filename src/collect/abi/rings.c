#include "collect/abi/rings.h"

#include "base/hash.h"
#include "collect/abi/sys.h"
#include "os/procfs.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define KIB ((size_t)1024)
#define BULK_BUDGET (16384 * KIB)
#define BULK_MOST (4096 * KIB)
#define BULK_USUAL_LEAST (1024 * KIB)
#define MANY_CPUS 64 /* more are sampled more slowly, so that half of that will do */
#define BULK_LEAST (32 * KIB)
#define SIDEBAND_MOST (128 * KIB)

#define SAMPLE_ID_WORD 1
#define SAMPLE_TIME_WORD 4

struct perf_event_attr rings_attr(uint32_t type, uint64_t config)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = type,
        .config = config,
        .sample_type = RING_SAMPLE_TYPE,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

struct perf_event_attr rings_dummy_attr(void)
{
    struct perf_event_attr attr = rings_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);

    attr.exclude_kernel = attr.exclude_hv = 1;
    return attr;
}

int rings_fd(const struct rings *rings, int cpu, enum ring_kind kind)
{
    const struct map_entry *entry = map_find(&rings->fds, id_pair((uint32_t)cpu, kind));

    return entry ? (int)entry->value : -1;
}

static size_t size_of(const struct rings *rings, enum ring_kind kind)
{
    size_t page_size = (size_t)getpagesize();
    size_t size = kind == RING_BULK ? rings->bulk_size : rings->bulk_size / 8;

    if (kind == RING_SIDEBAND && size > SIDEBAND_MOST)
        size = SIDEBAND_MOST;
    return size < page_size ? page_size : size;
}

static int add(struct rings *rings, int cpu, enum ring_kind kind, bool *is_mmap)
{
    if (rings_fd(rings, cpu, kind) >= 0)
        return 0;

    struct perf_event_attr attr = rings_dummy_attr();
    struct epoll_event readable = {.events = EPOLLIN};
    struct cpu_ring added = {.cpu = cpu};
    size_t size = size_of(rings, kind);

    attr.disabled = attr.watermark = 1;
    attr.wakeup_watermark = kind == RING_BULK ? (uint32_t)(size / 8 * 3) : 1;
    added.fd = perf_sys->open(&attr, rings->owner, cpu, -1, 0);
    *is_mmap = added.fd >= 0;
    if (added.fd < 0)
        return added.fd;

    int result = ring_open(&added.ring, added.fd, size);

    if (result < 0) {
        perf_sys->close(added.fd);
        return result;
    }
    epoll_ctl(rings->any_fd, EPOLL_CTL_ADD, added.fd, &readable);
    if (kind == RING_BULK)
        epoll_ctl(rings->bulk_fd, EPOLL_CTL_ADD, added.fd, &readable);
    map_insert(&rings->fds, id_pair((uint32_t)cpu, kind))->value = (uint64_t)added.fd;
    vec_push(&rings->all, added);
    return 0;
}

static int add_all(struct rings *rings, const struct cpu_set *online, const struct cpu_set *watched,
                   bool *is_mmap)
{
    cpu_set_each (cpu, online) {
        int result = add(rings, cpu, RING_SIDEBAND, is_mmap);

        if (result == 0 && cpu_set_has(watched, cpu))
            result = add(rings, cpu, RING_BULK, is_mmap);
        if (result < 0 && result != -ENODEV) /* it has just gone offline */
            return result;
    }
    return 0;
}

static void remove_all(struct rings *rings)
{
    vec_each (each, &rings->all) {
        ring_close(&each->ring);
        perf_sys->close(each->fd);
    }
    vec_free(&rings->all);
    map_fini(&rings->fds);
}

int rings_open(struct rings *rings, pid_t owner, const struct cpu_set *online,
               const struct cpu_set *watched, bool *is_mmap)
{
    size_t count = (size_t)cpu_set_count(watched);

    *is_mmap = false;
    *rings = (struct rings){
        .any_fd = epoll_create1(EPOLL_CLOEXEC),
        .bulk_fd = epoll_create1(EPOLL_CLOEXEC),
        .bulk_size = BULK_MOST,
        .owner = owner,
        .clock_offset_ns = proc_monotonic_offset_ns(),
    };

    int result = rings->any_fd < 0 || rings->bulk_fd < 0 ? -errno : 0;

    while (rings->bulk_size > BULK_USUAL_LEAST && rings->bulk_size * count > BULK_BUDGET)
        rings->bulk_size /= 2;
    if (count > MANY_CPUS)
        rings->bulk_size /= 2;
    while (result == 0 && (result = add_all(rings, online, watched, is_mmap)) < 0 && *is_mmap &&
           rings->bulk_size > BULK_LEAST) {
        remove_all(rings);
        rings->bulk_size /= 2;
        result = 0;
    }
    if (result < 0)
        rings_close(rings);
    else
        rings->scratch = xmalloc(RECORD_SIZE_LIMIT);
    return result;
}

void rings_extend(struct rings *rings, const struct cpu_set *online, const struct cpu_set *watched)
{
    bool is_mmap;

    if (rings->bulk_size)
        add_all(rings, online, watched, &is_mmap);
}

void rings_close(struct rings *rings)
{
    remove_all(rings);
    if (rings->any_fd >= 0)
        close(rings->any_fd);
    if (rings->bulk_fd >= 0)
        close(rings->bulk_fd);
    vec_free(&rings->heap);
    free(rings->scratch);
    *rings = (struct rings){.any_fd = -1, .bulk_fd = -1};
}

static size_t id_word(const struct perf_event_header *header)
{
    return header->type == PERF_RECORD_SAMPLE ? SAMPLE_ID_WORD : header->size / 8U - 1;
}

/* Fills in the time of the ring's oldest record. False if it has none that is due. */
static bool look(struct next_record *next, uint64_t until_ns)
{
    struct ring *ring = &next->from->ring;
    const struct perf_event_header *header = ring_peek(ring);

    if (!header)
        return false;
    next->time_ns = ring_word(ring, header->type == PERF_RECORD_SAMPLE ? SAMPLE_TIME_WORD
                                                                       : id_word(header) - 1);
    return next->time_ns <= until_ns;
}

static void sift_down(struct next_record *heap, size_t count, size_t at)
{
    struct next_record moved = heap[at];

    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && heap[child + 1].time_ns < heap[child].time_ns)
            child++;
        if (moved.time_ns <= heap[child].time_ns)
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

static void report_full(const struct cpu_ring *from, uint64_t time_ns, record_reader *reader,
                        void *context)
{
    const struct {
        struct perf_event_header header;
        uint64_t id, lost;
        int32_t pid, tid;
        uint64_t time_ns, identifier;
    } record = {{.type = PERF_RECORD_LOST, .size = sizeof record}, .time_ns = time_ns};

    reader(context, &record.header, 0, from->cpu);
}

void rings_drain(struct rings *rings, uint64_t until_ns, record_reader *reader, void *context)
{
    size_t count = 0;

    until_ns -= rings->clock_offset_ns;
    vec_reserve(&rings->heap, rings->all.count + 1);

    struct next_record *heap = rings->heap.items;

    vec_each (each, &rings->all) {
        ring_begin(&each->ring);
        each->room = each->ring.size - (each->ring.head - each->ring.tail);
        each->largest = 0;
        heap[count].from = each;
        count += look(&heap[count], until_ns);
    }
    for (size_t at = count / 2; at-- > 0;)
        sift_down(heap, count, at);
    while (count) {
        struct ring *ring = &heap->from->ring;
        const struct perf_event_header *header = ring_peek(ring);

        heap->from->largest = MAX(heap->from->largest, header->size);
        ring_prefetch_next(ring, header);
        reader(context, ring_record(ring, header, rings->scratch), ring_word(ring, id_word(header)),
               heap->from->cpu);
        ring_skip(ring, header->size);
        /* Before other rings' later records, which would else seem to follow without a gap. */
        header = ring_peek(ring);
        if (header ? header->type == PERF_RECORD_LOST : heap->from->room <= heap->from->largest)
            report_full(heap->from, heap->time_ns, reader, context);
        if (!look(heap, until_ns))
            *heap = heap[--count];
        sift_down(heap, count, 0);
    }
    vec_each (each, &rings->all)
        if (each->room <= each->largest)
            report_full(each, until_ns, reader, context);
}
