#include "collect/abi/evsel.h"

#include "base/hash.h"
#include "collect/abi/sys.h"

#include <errno.h>

struct evsel *evsel_new(enum evsel_role role)
{
    return xmemdup(&(struct evsel){.role = role, .until_ns = UINT64_MAX, .weight = 1},
                   sizeof(struct evsel));
}

void evsel_define(struct evsel *evsel, const struct perf_event_attr *attr,
                  const struct cpu_set *cpus)
{
    vec_push(&evsel->events, (struct evsel_event){*attr, *cpus});
    evsel->layout = record_layout_of(attr);
}

int evsel_adopt(struct evsels *evsels, struct evsel *evsel, int fd, int cpu)
{
    int ring_fd =
        rings_fd(&evsels->rings, cpu, evsel->role == EVSEL_SIDEBAND ? RING_SIDEBAND : RING_BULK);
    uint64_t id = 0;
    int result = ring_fd < 0 ? -ENODEV : perf_sys->ioctl(fd, PERF_EVENT_IOC_ID, (uintptr_t)&id);

    if (result == 0)
        result = perf_sys->ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, (unsigned long)ring_fd);
    if (result < 0) {
        perf_sys->close(fd);
        return result;
    }
    vec_push(&evsel->fds, fd);
    vec_push(&evsel->ids, id);
    map_insert(&evsels->by_id, id)->pointer = evsel;
    return 0;
}

int evsel_attach(struct evsels *evsels, struct evsel *evsel, pid_t tid, int *refusing_cpu)
{
    vec_each (event, &evsel->events) {
        cpu_set_each (cpu, &event->cpus) {
            int fd = perf_sys->open(&event->attr, tid, cpu, -1, 0);
            int result = fd < 0 ? fd : evsel_adopt(evsels, evsel, fd, cpu);

            if (result < 0 && result != -ENODEV) { /* an offline CPU is taken up on its return */
                *refusing_cpu = cpu;
                return result;
            }
        }
    }
    return 0;
}

bool evsel_revive(const struct evsel *evsel, uint64_t *count)
{
    bool has_stopped = false;

    vec_each (fd, &evsel->fds) {
        uint64_t value = 0;

        has_stopped |= perf_sys->read(*fd, &value, sizeof value) == 0;
        *count += value;
        /* A read tells nothing of inherited copies. This reaches them, and spares those that run.
         */
        perf_sys->ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    return has_stopped;
}

void evsel_retire(struct evsels *evsels, struct evsel *evsel, uint64_t until_ns)
{
    if (!evsel)
        return;
    vec_each (fd, &evsel->fds)
        perf_sys->close(*fd);
    vec_free(&evsel->fds);
    if (until_ns < evsel->until_ns)
        evsel->until_ns = until_ns;
    vec_push(&evsels->retired, evsel);
}

/* Frees the retired evsels whose records have all been read. */
static void sweep(struct evsels *evsels, uint64_t read_until_ns)
{
    size_t kept = 0;

    vec_each (each, &evsels->retired) {
        struct evsel *evsel = *each;

        if (evsel->until_ns > read_until_ns) {
            evsels->retired.items[kept++] = evsel;
            continue;
        }
        vec_each (id, &evsel->ids)
            map_remove(&evsels->by_id, *id);
        vec_free(&evsel->ids);
        vec_free(&evsel->events);
        free(evsel->counter);
        free(evsel);
    }
    evsels->retired.count = kept;
}

void evsels_fini(struct evsels *evsels)
{
    sweep(evsels, UINT64_MAX);
    vec_free(&evsels->retired);
    map_fini(&evsels->by_id);
    map_fini(&evsels->first_ids);
    rings_close(&evsels->rings);
}

void evsels_forget_threads(struct evsels *evsels)
{
    map_fini(&evsels->first_ids);
}

/*
 * A thread born while its creator was being attached may have inherited the events that it was then
 * given for itself. The first of the two to write a record on a CPU is the one that counts there.
 */
static bool is_duplicate(struct evsels *evsels, const struct evsel *evsel,
                         const struct record *record)
{
    uint64_t key =
        hash_pair((uintptr_t)evsel, id_pair((uint32_t)record->tid, (uint32_t)record->cpu));
    struct map_entry *entry = map_insert(&evsels->first_ids, key);

    if (!entry->value)
        entry->value = record->id;
    return entry->value != record->id;
}

struct record_delivery {
    struct evsels *evsels;
    evsel_handler *reader;
    void *context;
};

static void deliver(void *context, const struct perf_event_header *header, uint64_t id, int cpu)
{
    static const struct record_layout plain = {.sample_type = RING_SAMPLE_TYPE,
                                               .sample_id_all = true};
    const struct record_delivery *delivery = context;
    bool is_for_ring = header->type == PERF_RECORD_LOST || header->type == PERF_RECORD_THROTTLE ||
                       header->type == PERF_RECORD_LOST_SAMPLES;
    const struct evsel *evsel = is_for_ring ? NULL : map_pointer(&delivery->evsels->by_id, id);
    struct record record;

    if (!(evsel || is_for_ring) || !record_decode(&record, evsel ? &evsel->layout : &plain, header))
        return;
    record.cpu = cpu;
    record.time_ns += delivery->evsels->rings.clock_offset_ns;
    if (evsel && (record.time_ns < evsel->from_ns || record.time_ns >= evsel->until_ns ||
                  (evsel->may_overlap && is_duplicate(delivery->evsels, evsel, &record))))
        return;
    delivery->reader(delivery->context, evsel, &record);
}

void evsels_drain(struct evsels *evsels, uint64_t until_ns, evsel_handler *reader, void *context)
{
    rings_drain(&evsels->rings, until_ns, deliver,
                &(struct record_delivery){evsels, reader, context});
    sweep(evsels, until_ns);
}
