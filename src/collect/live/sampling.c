#include "collect/live/sampling.h"

#include "base/clock.h"
#include "base/hash.h"
#include "collect/abi/sys.h"
#include "collect/unwind/unwind.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#define USUAL_HZ 999 /* out of step with work that is done 1,000 times a second */
#define LEAST_HZ 19
#define BURST_MOST_HZ 10000.0
#define SAMPLES_A_SECOND 64000 /* by default, from all CPUs together */
#define SLOWDOWN_MOST 65536

#define DITHER_SAMPLES 240 /* each change restarts the timer, which loses half a sample */

#define BUSY_SHARE 0.5 /* of a CPU: above this the collector is about to fall behind */
#define EASY_SHARE 0.15
#define MANY_SAMPLES 4000.0 /* a second: fewer are not what keeps it busy */
#define BEHIND_NS (500 * NS_PER_MS)
#define AHEAD_NS (10 * NS_PER_S)

#define SUM_REFUSAL "'%s' is worked out from several events, so it cannot be sampled"

#define STACK_LIMIT 65528U /* the kernel's */
#define STACK_LEAST 16384U
#define STACK_PATIENCE_NS (3 * NS_PER_S)
#define STACK_EVIDENCE 1000 /* samples */

static void read_kernel_hz(struct sampling *sampling)
{
    struct privileges privileges;

    privileges_read(&privileges);
    sampling->kernel_hz =
        privileges.max_sample_rate > 0 ? (uint64_t)privileges.max_sample_rate : UINT32_MAX;
}

/* As much as lets the ring hold a sixteenth of a second, where the rate is known. */
static size_t first_copy(const struct collect_config *config, size_t ring_size)
{
    size_t bytes = config->period ? 0 : ring_size * 16 / MAX(config->frequency_hz, 1024);

    return MAX(bytes / 8 * 8, STACK_LEAST);
}

int sampling_init(struct sampling *sampling, const struct collect_config *config,
                  const struct access *access, size_t ring_size, struct error *error)
{
    *sampling = (struct sampling){
        .config = config,
        .access = *access,
        .default_hz = USUAL_HZ,
        .slowdown = 1,
        .stack_patience_ns = STACK_PATIENCE_NS,
    };
    read_kernel_hz(sampling);
    /* A run may be too short to learn from, so the copy starts large and shrinks if it can. */
    if (config->stack_bytes) {
        sampling->stack_bytes = (uint32_t)MIN(config->stack_bytes, ring_size / 4);
    } else if (config->call_graph == CALL_GRAPH_AUTO || config->call_graph == CALL_GRAPH_DWARF) {
        sampling->stack_most = (uint32_t)MIN(STACK_LIMIT, ring_size / 8);
        sampling->stack_bytes = (uint32_t)MIN(sampling->stack_most, first_copy(config, ring_size));
    }
    sampling->wait_stack_bytes = MIN(sampling->stack_most, STACK_LEAST);
    return config->branch_filter
               ? branch_filter_parse(&sampling->branch_type, config->branch_filter, error)
               : 0;
}

void sampling_fini(struct sampling *sampling)
{
    free(sampling->name);
    vec_free(&sampling->parts);
    clock_period_fini(&sampling->clock);
}

uint64_t sampling_default_hz(int cpu_count)
{
    static const uint64_t rates[] = {USUAL_HZ, 499, 249, 99, 49, LEAST_HZ};
    size_t i = 0;

    while (i + 1 < LENGTH(rates) && rates[i] * (uint64_t)cpu_count > SAMPLES_A_SECOND)
        i++;
    return rates[i];
}

static uint64_t wanted_hz(const struct sampling *sampling)
{
    return sampling->asked_hz ? sampling->asked_hz : sampling->default_hz;
}

uint64_t sampling_hz(const struct sampling *sampling)
{
    uint64_t hz = MIN(wanted_hz(sampling), sampling->kernel_hz) / sampling->slowdown;

    return sampling->asked_period ? 0 : hz + !hz;
}

uint64_t sampling_burst_hz(const struct sampling *sampling, double share)
{
    double hz = (double)sampling_hz(sampling);

    return (uint64_t)fmax(hz, fmin(hz / share, fmin(BURST_MOST_HZ, (double)sampling->kernel_hz)));
}

uint64_t sampling_period(const struct sampling *sampling)
{
    return MIN(sampling->asked_period, INT64_MAX / sampling->slowdown) * sampling->slowdown;
}

static bool is_cycles(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
}

uint64_t sampling_period_ns(const struct sampling *sampling)
{
    const struct perf_event_attr *attr = &sampling->parts.items[0].attr;

    if (attr->exclude_user || !(sampling->is_time || is_cycles(attr)))
        return 0;
    if (sampling_hz(sampling))
        return NS_PER_S / sampling_hz(sampling);
    return sampling->is_time ? sampling_period(sampling) : 0;
}

void sampling_dither(struct sampling *sampling, const struct evsel *evsel, uint64_t now_ns)
{
    uint64_t period_ns =
        sampling_hz(sampling) ? NS_PER_S / sampling_hz(sampling) : sampling_period(sampling);

    if (!sampling->is_time || sampling->is_stale || period_ns < INTERRUPT_NS ||
        (now_ns - sampling->dithered_ns) / DITHER_SAMPLES < period_ns)
        return;

    /* By 1 to 3%, and then by as much the other way. */
    uint64_t change_ns = period_ns / 1000 * (10 + hash_mix(sampling->dithers / 2) % 20);

    period_ns = sampling->dithers++ % 2 ? period_ns + change_ns : period_ns - change_ns;
    sampling->dithered_ns = now_ns;
    vec_each (fd, &evsel->fds)
        perf_sys->ioctl(*fd, PERF_EVENT_IOC_PERIOD, (uintptr_t)&period_ns);
}

void sampling_ask_for_stacks(const struct sampling *sampling, struct perf_event_attr *attr)
{
    if (sampling->config->call_graph != CALL_GRAPH_NONE) {
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr->exclude_callchain_kernel = !sampling->access.kernel;
    }
    if (sampling->stack_bytes) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user = unwind_regs_mask();
        attr->sample_stack_user = sampling->stack_bytes;
    }
}

static struct perf_event_attr complete(const struct sampling *sampling, struct perf_event_attr attr,
                                       uint64_t hz)
{
    attr.sample_id_all = 1;
    /* With PERIOD and a fixed period, a software event would be sampled at every occurrence. */
    attr.sample_type = RING_SAMPLE_TYPE | (hz ? PERF_SAMPLE_PERIOD : 0);
    attr.freq = hz > 0;
    attr.sample_period = hz ? hz : sampling_period(sampling);
    sampling_ask_for_stacks(sampling, &attr);
    if (sampling->branch_type) {
        attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr.branch_sample_type = sampling->branch_type;
    }
    /* The counters may be multiplexed, but stacks must not. */
    attr.pinned |= sampling->is_hardware;
    attr.exclude_idle |= attr.type == PERF_TYPE_SOFTWARE;
    return attr;
}

static int add_part(struct sampling *sampling, const struct event_list *list,
                    const struct event *event, const struct event_part *part, struct error *error)
{
    struct sampled_part added = {access_attr(&sampling->access, event, part), part->core, {{0}}};
    struct perf_event_attr test_open;
    int result;

    for (unsigned precise = event->wants_most_precise ? 3 : added.attr.precise_ip;; precise--) {
        added.attr.precise_ip = precise & 3;
        test_open = complete(sampling, added.attr, sampling_hz(sampling));
        result = access_settle(&test_open);
        if (result == 0 || !event->wants_most_precise || precise == 0)
            break;
    }
    if (result < 0 && access_is_ibs(&test_open)) {
        if (!sampling->access.cpus)
            return error_set(
                error,
                "'%s' needs AMD's IBS, which here samples only whole CPUs, with the kernel\n"
                "run as root or set kernel.perf_event_paranoid to 0, or sample plain cycles",
                event->name);
        result = access_try_cpu(&test_open);
        sampling->needs_cpus = true;
    }
    if (result < 0)
        return advice_error(
            error, &(struct refusal){
                       .error = result, .event = event->name, .attr = &test_open, .cpu = -1});
    added.attr.exclude_guest = test_open.exclude_guest;
    if (part->core != CORE_ANY && list->cores.pmus.items[part->core].has_cpus &&
        list->cores.pmus.count > 1)
        added.cpus = list->cores.pmus.items[part->core].cpus;
    else
        memset(&added.cpus, 0xff, sizeof added.cpus);
    sampling->follows_time = (event->is_time || is_cycles(&added.attr)) &&
                             !added.attr.exclude_kernel && !added.attr.exclude_user;
    vec_push(&sampling->parts, added);
    return 0;
}

int sampling_choose(struct sampling *sampling, const struct event_list *list, struct error *error)
{
    const struct event *event = list->groups.items[0].events.items;
    const struct perf_event_attr *first = &event->parts.items[0].attr;
    struct sampling chosen = *sampling;

    if (!event_can_be_sampled(event) && sampling->name)
        return error_usage(error, SUM_REFUSAL, event->name);
    if (!event_can_be_sampled(event))
        return error_usage(error, SUM_REFUSAL "; put another first, as in -e cpu-clock,%s",
                           event->name, event->name);
    memset(&chosen.parts, 0, sizeof chosen.parts);
    chosen.clock = (struct clock_period){0};
    chosen.is_time = event->is_time;
    chosen.is_hardware = event->is_hardware;
    chosen.asked_hz =
        first->sample_period ? first->sample_period * first->freq : sampling->config->frequency_hz;
    chosen.asked_period =
        first->sample_period ? first->sample_period * !first->freq : sampling->config->period;
    chosen.slowdown = 1;
    chosen.needs_cpus = false;
    chosen.takes_counter =
        event->is_hardware || (first->type >= PERF_TYPE_MAX && access_is_ibs(first));
    vec_each (part, &event->parts)
        add_part(&chosen, list, event, part, error);
    if (!chosen.parts.count)
        return -1;
    sampling_fini(sampling);
    *sampling = chosen;
    sampling->name = xstrdup(event->name);
    sampling->is_stale = true;
    return 0;
}

struct evsel *sampling_evsel(struct sampling *sampling, const struct cpu_set *cpus, double share,
                             const struct perf_event_attr *flags)
{
    struct evsel *evsel = evsel_new(EVSEL_SAMPLING);

    /* The kernel lowers its limit by itself when interrupts are slow. */
    read_kernel_hz(sampling);
    vec_each (part, &sampling->parts) {
        struct perf_event_attr attr =
            complete(sampling, part->attr, sampling_burst_hz(sampling, share));
        struct cpu_set both = {0};

        cpu_set_each (cpu, cpus)
            if (cpu_set_has(&part->cpus, cpu))
                cpu_set_add(&both, cpu);
        attr.inherit = flags->inherit;
        attr.disabled = attr.enable_on_exec = flags->enable_on_exec;
        evsel_define(evsel, &attr, &both);
    }
    evsel->counter = xstrdup(sampling->name);
    evsel->is_time = sampling->is_time;
    evsel->takes_counter = sampling->takes_counter;
    evsel->excludes_kernel = sampling->parts.items[0].attr.exclude_kernel;
    evsel->period = sampling_period(sampling);
    evsel->weight = 1 / share;
    sampling->is_stale = false;
    sampling->clock.mean_ns = 0;
    return evsel;
}

static void resize_stack(struct sampling *sampling, uint32_t bytes)
{
    sampling->is_stale |= bytes != sampling->stack_bytes;
    sampling->stack_bytes = bytes;
    sampling->stack_needed = sampling->stack_samples = sampling->stack_steady_ns = 0;
}

void sampling_note_wait_stack(struct sampling *sampling, size_t needed)
{
    if (sampling->are_waits_stale || needed <= sampling->wait_stack_bytes ||
        sampling->wait_stack_bytes >= sampling->stack_most)
        return;
    sampling->wait_stack_bytes = MIN(sampling->stack_most, 2 * sampling->wait_stack_bytes);
    sampling->are_waits_stale = true;
}

void sampling_fit_stack(struct sampling *sampling)
{
    if (sampling->stack_bytes >= sampling->stack_most ||
        sampling->stack_needed <= sampling->stack_bytes / 8 * 7)
        return;
    /* A truncated stack does not show how deep it was. One that returns is waited for longer. */
    resize_stack(sampling, sampling->stack_most);
    sampling->stack_patience_ns = MIN(sampling->stack_patience_ns * 4, 600 * NS_PER_S);
}

static void shrink_stack(struct sampling *sampling, const struct load *load)
{
    uint32_t bytes = STACK_LEAST;

    sampling->stack_steady_ns += load->duration_ns;

    bool is_sure = sampling->stack_steady_ns >= sampling->stack_patience_ns &&
                   sampling->stack_samples >= STACK_EVIDENCE;
    /* Room in the ring that no stack uses is not worth a lost sample. */
    bool is_pressed = load->has_lost && sampling->stack_samples >= STACK_EVIDENCE / 20;

    if (!sampling->stack_most || !(is_sure || is_pressed))
        return;
    while (bytes < sampling->stack_bytes && bytes < sampling->stack_needed / 2 * 3)
        bytes += STACK_LEAST / 2;
    resize_stack(sampling, (uint32_t)MIN(bytes, sampling->stack_bytes));
}

void sampling_observe(struct sampling *sampling, const struct load *load)
{
    bool is_behind =
        load->samples > 0 &&
        (load->has_lost || (load->own_share > BUSY_SHARE && load->samples > MANY_SAMPLES));
    bool is_ahead = !load->has_lost && load->own_share < EASY_SHARE;
    bool may_slow = sampling->asked_period ? sampling->slowdown < SLOWDOWN_MOST
                                           : sampling_hz(sampling) >= 2 * LEAST_HZ;
    uint64_t before = sampling->slowdown;

    /* One long window with losses is a pause, such as Ctrl-Z, and no sign of a rate too high. */
    sampling->behind_ns =
        is_behind ? sampling->behind_ns + MIN(load->duration_ns, BEHIND_NS / 3) : 0;
    sampling->ahead_ns = is_ahead ? sampling->ahead_ns + load->duration_ns : 0;
    if (sampling->behind_ns >= BEHIND_NS && may_slow)
        sampling->slowdown *= 2;
    else if (sampling->ahead_ns >= AHEAD_NS && sampling->slowdown > 1)
        sampling->slowdown /= 2;
    if (sampling->slowdown != before) {
        sampling->behind_ns = sampling->ahead_ns = 0;
        sampling->is_stale = true;
    }
    shrink_stack(sampling, load);
}

char *sampling_notice(const struct sampling *sampling)
{
    if (sampling->slowdown > 1 && sampling->asked_period)
        return xasprintf("sampling every %" PRIu64 " events, not every %" PRIu64
                         ", to keep up; --call-graph fp costs less",
                         sampling_period(sampling), sampling->asked_period);
    if (sampling->slowdown > 1)
        return xasprintf("sampling at %" PRIu64 " Hz, not %" PRIu64
                         ", to keep up; --call-graph fp costs less",
                         sampling_hz(sampling), wanted_hz(sampling));
    if (!sampling->asked_period && sampling_hz(sampling) < wanted_hz(sampling))
        return xasprintf("sampling at %" PRIu64 " Hz, not %" PRIu64
                         ": that is the limit in kernel.perf_event_max_sample_rate",
                         sampling_hz(sampling), wanted_hz(sampling));
    return NULL;
}
