#include "support/fake_kernel.h"

#include "base/clock.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

struct fake_kernel fake_kernel;

static int fake_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
                     unsigned long flags)
{
    static uint64_t last_id;

    (void)pid;
    (void)group_fd;
    (void)flags;
    if (attr->type != PERF_TYPE_SOFTWARE)
        return -ENOENT;

    int fd = eventfd(0, EFD_CLOEXEC);

    if (fd < 0)
        return -errno;
    if ((size_t)fd >= fake_kernel.events.count)
        vec_resize(&fake_kernel.events, (size_t)fd + 1);
    fake_kernel.events.items[fd] =
        xmemdup(&(struct fake_event){.attr = *attr, .cpu = cpu, .id = ++last_id},
                sizeof(struct fake_event));
    return fd;
}

/* A group of the size that the reader expects, which has always run and counted nothing. */
static ssize_t fake_read(int fd, void *buffer, size_t size)
{
    uint64_t now_ns = monotonic_ns();
    uint64_t head[] = {size / sizeof(uint64_t) - 3, now_ns, now_ns};

    (void)fd;
    memset(buffer, 0, size);
    memcpy(buffer, head, MIN(size, sizeof head));
    return (ssize_t)size;
}

static int fake_ioctl(int fd, unsigned long request, unsigned long argument)
{
    struct fake_event *event = fake_kernel.events.items[fd];

    if (request == PERF_EVENT_IOC_ID)
        *(uint64_t *)argument = event->id;
    else if (request == PERF_EVENT_IOC_SET_OUTPUT)
        event->output = fake_kernel.events.items[argument];
    return 0;
}

static int fake_map(int fd, size_t size, struct perf_event_mmap_page **page)
{
    struct fake_event *event = fake_kernel.events.items[fd];

    if (fake_kernel.map_limit && fake_kernel.mapped + size > fake_kernel.map_limit)
        return -EPERM;
    *page = mmap(NULL, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (*page == MAP_FAILED)
        return -errno;
    event->page = *page;
    event->size = size;
    event->output = event;
    fake_kernel.mapped += size;
    return 0;
}

static void fake_unmap(struct perf_event_mmap_page *page, size_t size)
{
    fake_kernel.mapped -= size;
    munmap(page, (size_t)getpagesize() + size);
}

static void fake_close(int fd)
{
    free(fake_kernel.events.items[fd]);
    fake_kernel.events.items[fd] = NULL;
    close(fd);
}

void fake_kernel_install(void)
{
    static const struct perf_sys sys = {fake_open, fake_read,  fake_ioctl,
                                        fake_map,  fake_unmap, fake_close};

    fake_kernel = (struct fake_kernel){0};
    perf_sys = &sys;
}

void fake_kernel_remove(void)
{
    vec_free(&fake_kernel.events);
    perf_sys = &perf_sys_kernel;
}

static void copy(const struct fake_event *ring, uint64_t position, const void *bytes, size_t size)
{
    char *data = (char *)ring->page + getpagesize();
    size_t at = position & (ring->size - 1);
    size_t first = MIN(size, ring->size - at);

    memcpy(data + at, bytes, first);
    memcpy(data, (const char *)bytes + first, size - first);
}

static void put(const struct fake_event *event, uint64_t *record, size_t filled, uint64_t time_ns)
{
    struct perf_event_mmap_page *page = event->output->page;
    struct perf_event_header header;

    memcpy(&header, record, sizeof header);

    size_t last = header.size / sizeof *record - 1;
    bool is_sample = header.type == PERF_RECORD_SAMPLE;

    record[is_sample ? 1 : last] = event->id;
    record[is_sample ? 4 : last - 1] = time_ns;
    copy(event->output, page->data_head, record, MIN(filled, header.size));
    copy(event->output, page->data_head + last * sizeof *record, &record[last], sizeof *record);
    page->data_head += header.size;
}

bool fake_kernel_write(const struct fake_event *event, uint64_t *record, size_t filled,
                       uint64_t time_ns)
{
    struct fake_event *ring = event->output;
    uint64_t lost[6] = {[2] = ring->lost};
    struct perf_event_header header = {PERF_RECORD_LOST, 0, sizeof lost};

    memcpy(lost, &header, sizeof header);
    memcpy(&header, record, sizeof header);
    if (ring->page->data_head - ring->page->data_tail + header.size + sizeof lost > ring->size) {
        ring->lost++;
        return false;
    }
    if (ring->lost)
        put(event, lost, sizeof lost, time_ns);
    ring->lost = 0;
    put(event, record, filled, time_ns);
    return true;
}

bool fake_kernel_wakes(const struct fake_event *event)
{
    const struct fake_event *ring = event->output;

    return ring->page->data_head - ring->page->data_tail >= ring->attr.wakeup_watermark;
}
