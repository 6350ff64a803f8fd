#include "collect/live/sampling.h"

#include "base/clock.h"
#include "collect/unwind/unwind.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#define USUAL_HZ 999 /* off the beat of work that is done 1,000 times a second */
#define LEAST_HZ 19
#define BURST_MOST_HZ 10000.0
#define SAMPLES_A_SECOND 64000 /* by default, from all CPUs together */
#define SLOWDOWN_MOST 65536

#define BUSY_SHARE 0.5 /* of a CPU: above this the collector is about to fall behind */
#define EASY_SHARE 0.15
#define MANY_SAMPLES 4000.0 /* a second: fewer are not what keeps it busy */
#define BEHIND_NS (500 * NS_PER_MS)
#define AHEAD_NS (10 * NS_PER_S)

#define STACK_LIMIT 65528U /* the kernel's */
#define STACK_LEAST 16384U
#define STACK_PATIENCE_NS (3 * NS_PER_S)
#define STACK_EVIDENCE 1000 /* samples */

static void read_kernel_hz(struct sampler *sampler)
{
    struct privileges privileges;

    privileges_read(&privileges);
    sampler->kernel_hz =
        privileges.max_sample_rate > 0 ? (uint64_t)privileges.max_sample_rate : UINT32_MAX;
}

/* As much as lets the ring hold a sixteenth of a second, where the rate is known. */
static size_t first_copy(const struct collect_config *config, size_t ring_size)
{
    size_t bytes = config->period ? 0 : ring_size * 16 / MAX(config->frequency_hz, 1024);

    return MAX(bytes / 8 * 8, STACK_LEAST);
}

int sampler_init(struct sampler *sampler, const struct collect_config *config,
                 const struct access *access, size_t ring_size, struct error *error)
{
    *sampler = (struct sampler){
        .config = config,
        .access = *access,
        .default_hz = USUAL_HZ,
        .slowdown = 1,
        .stack_patience_ns = STACK_PATIENCE_NS,
    };
    read_kernel_hz(sampler);
    /* A run may be too short to learn from, so the copy starts large and shrinks if it can. */
    if (config->stack_bytes) {
        sampler->stack_bytes = (uint32_t)MIN(config->stack_bytes, ring_size / 4);
    } else if (config->call_graph == CALL_GRAPH_AUTO || config->call_graph == CALL_GRAPH_DWARF) {
        sampler->stack_most = (uint32_t)MIN(STACK_LIMIT, ring_size / 8);
        sampler->stack_bytes = (uint32_t)MIN(sampler->stack_most, first_copy(config, ring_size));
    }
    sampler->wait_stack_bytes = MIN(sampler->stack_most, STACK_LEAST);
    return config->branch_filter
               ? branch_filter_parse(&sampler->branch_type, config->branch_filter, error)
               : 0;
}

void sampler_fini(struct sampler *sampler)
{
    free(sampler->name);
    vec_free(&sampler->parts);
}

uint64_t sampler_default_hz(int cpu_count)
{
    static const uint64_t rates[] = {USUAL_HZ, 499, 249, 99, 49, LEAST_HZ};
    size_t i = 0;

    while (i + 1 < LENGTH(rates) && rates[i] * (uint64_t)cpu_count > SAMPLES_A_SECOND)
        i++;
    return rates[i];
}

static uint64_t wanted_hz(const struct sampler *sampler)
{
    return sampler->asked_hz ? sampler->asked_hz : sampler->default_hz;
}

uint64_t sampler_hz(const struct sampler *sampler)
{
    uint64_t hz = MIN(wanted_hz(sampler), sampler->kernel_hz) / sampler->slowdown;

    return sampler->asked_period ? 0 : hz + !hz;
}

uint64_t sampler_burst_hz(const struct sampler *sampler, double share)
{
    double hz = (double)sampler_hz(sampler);

    return (uint64_t)fmax(hz, fmin(hz / share, fmin(BURST_MOST_HZ, (double)sampler->kernel_hz)));
}

uint64_t sampler_period(const struct sampler *sampler)
{
    return MIN(sampler->asked_period, INT64_MAX / sampler->slowdown) * sampler->slowdown;
}

void sampler_ask_for_stacks(const struct sampler *sampler, struct perf_event_attr *attr)
{
    if (sampler->config->call_graph != CALL_GRAPH_NONE) {
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr->exclude_callchain_kernel = !sampler->access.kernel;
    }
    if (sampler->stack_bytes) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user = unwind_regs_mask();
        attr->sample_stack_user = sampler->stack_bytes;
    }
}

static struct perf_event_attr complete(const struct sampler *sampler, struct perf_event_attr attr,
                                       uint64_t hz)
{
    attr.sample_id_all = 1;
    /* With PERIOD and a fixed period, a software event would be sampled at every occurrence. */
    attr.sample_type = RING_SAMPLE_TYPE | (hz ? PERF_SAMPLE_PERIOD : 0);
    attr.freq = hz > 0;
    attr.sample_period = hz ? hz : sampler_period(sampler);
    sampler_ask_for_stacks(sampler, &attr);
    if (sampler->branch_type) {
        attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr.branch_sample_type = sampler->branch_type;
    }
    /* The counters may take turns on the PMU, but stacks must not. */
    attr.pinned |= sampler->is_hardware;
    attr.exclude_idle |= attr.type == PERF_TYPE_SOFTWARE;
    return attr;
}

static bool counts_time(const struct perf_event_attr *attr, bool is_time)
{
    bool is_cycles =
        attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;

    return (is_time || is_cycles) && !attr->exclude_kernel && !attr->exclude_user;
}

static int add_part(struct sampler *sampler, const struct event_list *list,
                    const struct event *event, const struct event_part *part, struct error *error)
{
    struct sampled_part added = {access_attr(&sampler->access, event, part), part->core, {{0}}};
    struct perf_event_attr trial;
    int result;

    for (unsigned precise = event->wants_most_precise ? 3 : added.attr.precise_ip;; precise--) {
        added.attr.precise_ip = precise & 3;
        trial = complete(sampler, added.attr, sampler_hz(sampler));
        result = access_settle(&trial);
        if (result == 0 || !event->wants_most_precise || precise == 0)
            break;
    }
    if (result < 0)
        return advice_error(
            error,
            &(struct refusal){.error = result, .event = event->name, .attr = &trial, .cpu = -1});
    added.attr.exclude_guest = trial.exclude_guest;
    if (part->core != CORE_ANY && list->cores.pmus.items[part->core].has_cpus &&
        list->cores.pmus.count > 1)
        added.cpus = list->cores.pmus.items[part->core].cpus;
    else
        memset(&added.cpus, 0xff, sizeof added.cpus);
    sampler->follows_time = counts_time(&added.attr, event->is_time);
    vec_push(&sampler->parts, added);
    return 0;
}

int sampler_choose(struct sampler *sampler, const struct event_list *list, struct error *error)
{
    const struct event *event = list->groups.items[0].events.items;
    const struct perf_event_attr *first = &event->parts.items[0].attr;
    struct sampler chosen = *sampler;

    if (!event_can_be_sampled(event))
        return error_usage(error,
                           "'%s' is worked out from several events, so it cannot be sampled; put "
                           "another first, as in -e cpu-clock,%s",
                           event->name, event->name);
    memset(&chosen.parts, 0, sizeof chosen.parts);
    chosen.is_time = event->is_time;
    chosen.is_hardware = event->is_hardware;
    chosen.asked_hz =
        first->sample_period ? first->sample_period * first->freq : sampler->config->frequency_hz;
    chosen.asked_period =
        first->sample_period ? first->sample_period * !first->freq : sampler->config->period;
    chosen.slowdown = 1;
    vec_each (part, &event->parts)
        add_part(&chosen, list, event, part, error);
    if (!chosen.parts.count)
        return -1;
    sampler_fini(sampler);
    *sampler = chosen;
    sampler->name = xstrdup(event->name);
    sampler->is_stale = true;
    return 0;
}

struct tap *sampler_tap(struct sampler *sampler, const struct cpu_set *cpus, double share,
                        const struct perf_event_attr *flags)
{
    struct tap *tap = tap_new(TAP_SAMPLER);

    /* The kernel lowers its limit by itself when interrupts are slow. */
    read_kernel_hz(sampler);
    vec_each (part, &sampler->parts) {
        struct perf_event_attr attr =
            complete(sampler, part->attr, sampler_burst_hz(sampler, share));
        struct cpu_set both = {0};

        cpu_set_each (cpu, cpus)
            if (cpu_set_has(&part->cpus, cpu))
                cpu_set_add(&both, cpu);
        attr.inherit = flags->inherit;
        attr.disabled = attr.enable_on_exec = flags->enable_on_exec;
        tap_define(tap, &attr, &both);
    }
    tap->counter = xstrdup(sampler->name);
    tap->is_time = sampler->is_time;
    tap->period = sampler_period(sampler);
    tap->weight = 1 / share;
    sampler->is_stale = false;
    return tap;
}

static void resize_stack(struct sampler *sampler, uint32_t bytes)
{
    sampler->is_stale |= bytes != sampler->stack_bytes;
    sampler->stack_bytes = bytes;
    sampler->stack_needed = sampler->stack_samples = sampler->stack_steady_ns = 0;
}

void sampler_note_wait_stack(struct sampler *sampler, size_t needed)
{
    if (sampler->are_waits_stale || needed <= sampler->wait_stack_bytes ||
        sampler->wait_stack_bytes >= sampler->stack_most)
        return;
    sampler->wait_stack_bytes = MIN(sampler->stack_most, 2 * sampler->wait_stack_bytes);
    sampler->are_waits_stale = true;
}

void sampler_fit_stack(struct sampler *sampler)
{
    if (sampler->stack_bytes >= sampler->stack_most ||
        sampler->stack_needed <= sampler->stack_bytes / 8 * 7)
        return;
    /* A cut stack does not show how deep it was. One that returns is waited for longer. */
    resize_stack(sampler, sampler->stack_most);
    sampler->stack_patience_ns = MIN(sampler->stack_patience_ns * 4, 600 * NS_PER_S);
}

static void shrink_stack(struct sampler *sampler, const struct load *load)
{
    uint32_t bytes = STACK_LEAST;

    sampler->stack_steady_ns += load->duration_ns;

    bool is_sure = sampler->stack_steady_ns >= sampler->stack_patience_ns &&
                   sampler->stack_samples >= STACK_EVIDENCE;
    /* Room in the ring that no stack uses is not worth a lost sample. */
    bool is_pressed = load->has_lost && sampler->stack_samples >= STACK_EVIDENCE / 20;

    if (!sampler->stack_most || !(is_sure || is_pressed))
        return;
    while (bytes < sampler->stack_bytes && bytes < sampler->stack_needed / 2 * 3)
        bytes += STACK_LEAST / 2;
    resize_stack(sampler, (uint32_t)MIN(bytes, sampler->stack_bytes));
}

void sampler_observe(struct sampler *sampler, const struct load *load)
{
    bool is_behind =
        load->samples > 0 &&
        (load->has_lost || (load->own_share > BUSY_SHARE && load->samples > MANY_SAMPLES));
    bool is_ahead = !load->has_lost && load->own_share < EASY_SHARE;
    bool may_slow = sampler->asked_period ? sampler->slowdown < SLOWDOWN_MOST
                                          : sampler_hz(sampler) >= 2 * LEAST_HZ;
    uint64_t before = sampler->slowdown;

    /* One long window with losses is a pause, such as Ctrl-Z, and no sign of a rate too high. */
    sampler->behind_ns = is_behind ? sampler->behind_ns + MIN(load->duration_ns, BEHIND_NS / 3) : 0;
    sampler->ahead_ns = is_ahead ? sampler->ahead_ns + load->duration_ns : 0;
    if (sampler->behind_ns >= BEHIND_NS && may_slow)
        sampler->slowdown *= 2;
    else if (sampler->ahead_ns >= AHEAD_NS && sampler->slowdown > 1)
        sampler->slowdown /= 2;
    if (sampler->slowdown != before) {
        sampler->behind_ns = sampler->ahead_ns = 0;
        sampler->is_stale = true;
    }
    shrink_stack(sampler, load);
}

char *sampler_notice(const struct sampler *sampler)
{
    if (sampler->slowdown > 1 && sampler->asked_period)
        return xasprintf("sampling every %" PRIu64 " events, not every %" PRIu64
                         ", to keep up; --call-graph fp costs less",
                         sampler_period(sampler), sampler->asked_period);
    if (sampler->slowdown > 1)
        return xasprintf("sampling at %" PRIu64 " Hz, not %" PRIu64
                         ", to keep up; --call-graph fp costs less",
                         sampler_hz(sampler), wanted_hz(sampler));
    if (!sampler->asked_period && sampler_hz(sampler) < wanted_hz(sampler))
        return xasprintf("sampling at %" PRIu64 " Hz, not %" PRIu64
                         ": that is the limit in kernel.perf_event_max_sample_rate",
                         sampler_hz(sampler), wanted_hz(sampler));
    return NULL;
}
