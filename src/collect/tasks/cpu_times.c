#include "collect/tasks/cpu_times.h"

#include "os/file.h"

/* Room for the most CPUs. Only the pages that are filled cost anything. */
#define TEXT_SIZE (CPU_LIMIT * 128)

void cpu_times_fini(struct cpu_times *times)
{
    vec_free(&times->cpus);
}

static int64_t share_of(uint64_t duration_ns, uint64_t part, uint64_t whole)
{
    return (int64_t)((double)duration_ns * ((double)part / (double)whole));
}

static void charge(int64_t *values, uint64_t duration_ns, const uint64_t *before,
                   const uint64_t *now)
{
    uint64_t change[CPU_COLUMN_COUNT];
    uint64_t total = 0;

    /* iowait can fall, says proc(5). */
    for (int i = 0; i < CPU_COLUMN_COUNT; i++)
        total += change[i] = now[i] > before[i] ? now[i] - before[i] : 0;
    values[CPU_ONLINE_NS] = (int64_t)duration_ns;
    if (!total)
        return;

    uint64_t user = change[CPU_COLUMN_USER] + change[CPU_COLUMN_NICE];
    uint64_t system =
        change[CPU_COLUMN_SYSTEM] + change[CPU_COLUMN_IRQ] + change[CPU_COLUMN_SOFTIRQ];

    if (values[CPU_BUSY_NS] == MISSING)
        values[CPU_BUSY_NS] =
            share_of(duration_ns, user + system + change[CPU_COLUMN_STEAL], total);
    values[CPU_USER_NS] = share_of(duration_ns, user, total);
    values[CPU_SYSTEM_NS] = share_of(duration_ns, system, total);
    values[CPU_IOWAIT_NS] = share_of(duration_ns, change[CPU_COLUMN_IOWAIT], total);
    values[CPU_STEAL_NS] = share_of(duration_ns, change[CPU_COLUMN_STEAL], total);
}

void cpu_times_charge_text(struct cpu_times *times, struct builder *builder,
                           const struct cpu_set *watched, uint64_t end_ns, const char *text)
{
    uint64_t duration_ns = end_ns > builder->start_ns ? end_ns - builder->start_ns : 0;

    times->readings++;
    for (const char *line = text; (line = strstr(line, "\ncpu"));) {
        char *next;
        unsigned long cpu = strtoul(line + strlen("\ncpu"), &next, 10);
        struct cpu_ticks now = {.reading = times->readings};

        for (int i = 0; i < CPU_COLUMN_COUNT; i++)
            now.ticks[i] = strtoull(next, &next, 10);
        line = next;
        if (cpu >= CPU_LIMIT || (watched && !cpu_set_has(watched, (int)cpu)))
            continue;
        if (cpu >= times->cpus.count)
            vec_resize(&times->cpus, cpu + 1);

        struct cpu_ticks *before = &times->cpus.items[cpu];

        if (before->reading && before->reading + 1 == now.reading)
            charge(builder_values(builder, ENTITY_CPU, 0, (int)cpu), duration_ns, before->ticks,
                   now.ticks);
        *before = now;
    }
}

void cpu_times_charge(struct cpu_times *times, struct builder *builder,
                      const struct cpu_set *watched, uint64_t end_ns)
{
    char *text = xmalloc(TEXT_SIZE);

    file_read(text, TEXT_SIZE, "/proc/stat");
    cpu_times_charge_text(times, builder, watched, end_ns, text);
    free(text);
}

bool cpu_times_has_left(const struct cpu_times *times, size_t cpu)
{
    return cpu < times->cpus.count && times->cpus.items[cpu].reading &&
           times->cpus.items[cpu].reading != times->readings;
}
