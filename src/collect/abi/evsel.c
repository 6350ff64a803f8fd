#include "collect/abi/evsel.h"

#include "base/hash.h"
#include "collect/abi/sys.h"

#include <errno.h>

struct tap *tap_new(enum tap_role role)
{
    return xmemdup(&(struct tap){.role = role, .until_ns = UINT64_MAX, .weight = 1},
                   sizeof(struct tap));
}

void tap_define(struct tap *tap, const struct perf_event_attr *attr, const struct cpu_set *cpus)
{
    vec_push(&tap->events, (struct tap_event){*attr, *cpus});
    tap->layout = record_layout_of(attr);
}

static enum ring_kind ring_of(const struct tap *tap)
{
    return tap->role == TAP_NEWS ? RING_NEWS : RING_BULK;
}

int tap_adopt(struct taps *taps, struct tap *tap, int fd, int cpu)
{
    int ring_fd = rings_fd(&taps->rings, cpu, ring_of(tap));
    uint64_t id = 0;
    int result = ring_fd < 0 ? -ENODEV : perf_sys->ioctl(fd, PERF_EVENT_IOC_ID, (uintptr_t)&id);

    if (result == 0)
        result = perf_sys->ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, (unsigned long)ring_fd);
    if (result < 0) {
        perf_sys->close(fd);
        return result;
    }
    vec_push(&tap->fds, fd);
    vec_push(&tap->ids, id);
    map_insert(&taps->by_id, id)->pointer = tap;
    return 0;
}

int tap_attach(struct taps *taps, struct tap *tap, pid_t tid, int *refusing_cpu)
{
    vec_each (event, &tap->events) {
        cpu_set_each (cpu, &event->cpus) {
            int fd = perf_sys->open(&event->attr, tid, cpu, -1, 0);
            int result = fd < 0 ? fd : tap_adopt(taps, tap, fd, cpu);

            if (result < 0 && result != -ENODEV) { /* an offline CPU is taken up on its return */
                *refusing_cpu = cpu;
                return result;
            }
        }
    }
    return 0;
}

void tap_retire(struct taps *taps, struct tap *tap, uint64_t until_ns)
{
    if (!tap)
        return;
    vec_each (fd, &tap->fds)
        perf_sys->close(*fd);
    vec_free(&tap->fds);
    if (until_ns < tap->until_ns)
        tap->until_ns = until_ns;
    vec_push(&taps->retired, tap);
}

/* Frees the retired taps whose records have all been read. */
static void sweep(struct taps *taps, uint64_t read_until_ns)
{
    size_t kept = 0;

    vec_each (each, &taps->retired) {
        struct tap *tap = *each;

        if (tap->until_ns > read_until_ns) {
            taps->retired.items[kept++] = tap;
            continue;
        }
        vec_each (id, &tap->ids)
            map_remove(&taps->by_id, *id);
        vec_free(&tap->ids);
        vec_free(&tap->events);
        free(tap->counter);
        free(tap);
    }
    taps->retired.count = kept;
}

void taps_fini(struct taps *taps)
{
    sweep(taps, UINT64_MAX);
    vec_free(&taps->retired);
    map_fini(&taps->by_id);
    map_fini(&taps->heard);
    rings_close(&taps->rings);
}

void taps_forget_threads(struct taps *taps)
{
    map_fini(&taps->heard);
}

/*
 * A thread born while its creator was being attached may have inherited the events that it was then
 * given for itself. The first of the two to speak on a CPU is the one that counts there.
 */
static bool is_echo(struct taps *taps, const struct tap *tap, const struct record *record)
{
    uint64_t key = hash_pair((uintptr_t)tap, id_pair((uint32_t)record->tid, (uint32_t)record->cpu));
    struct map_entry *entry = map_insert(&taps->heard, key);

    if (!entry->value)
        entry->value = record->id;
    return entry->value != record->id;
}

struct delivery {
    struct taps *taps;
    tap_reader *reader;
    void *context;
};

static void deliver(void *context, const struct perf_event_header *header, uint64_t id, int cpu)
{
    static const struct record_layout plain = {.sample_type = RING_SAMPLE_TYPE,
                                               .sample_id_all = true};
    const struct delivery *delivery = context;
    bool is_for_ring = header->type == PERF_RECORD_LOST || header->type == PERF_RECORD_THROTTLE ||
                       header->type == PERF_RECORD_LOST_SAMPLES;
    const struct tap *tap = is_for_ring ? NULL : map_pointer(&delivery->taps->by_id, id);
    struct record record;

    if (!(tap || is_for_ring) || !record_decode(&record, tap ? &tap->layout : &plain, header))
        return;
    record.cpu = cpu;
    if (tap && (record.time_ns < tap->from_ns || record.time_ns >= tap->until_ns ||
                (tap->may_overlap && is_echo(delivery->taps, tap, &record))))
        return;
    delivery->reader(delivery->context, tap, &record);
}

void taps_drain(struct taps *taps, uint64_t until_ns, tap_reader *reader, void *context)
{
    rings_drain(&taps->rings, until_ns, deliver, &(struct delivery){taps, reader, context});
    sweep(taps, until_ns);
}
