#include "support/figures.h"

#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static bool is_named(const json_t *thread, const char *comm)
{
    const char *name = json_string_value(json_object_get(thread, "comm"));

    return !comm || (name && strcmp(name, comm) == 0);
}

json_t *counter_by_thread(const json_t *lines, const char *comm, const char *counter)
{
    json_t *totals = json_object();
    const json_t *line;
    const json_t *thread;
    size_t i;
    size_t j;

    json_array_foreach (lines, i, line) {
        json_array_foreach (json_object_get(line, "threads"), j, thread) {
            const json_t *value = json_object_get(json_object_get(thread, "counters"), counter);
            char tid[32];

            snprintf(tid, sizeof tid, "%.0f", json_at(thread, "tid"));
            if (is_named(thread, comm))
                json_object_set_new(totals, tid,
                                    json_real(json_number_value(json_object_get(totals, tid)) +
                                              json_number_value(value)));
        }
    }
    return totals;
}

double thread_counter(const json_t *lines, const char *comm, const char *counter)
{
    json_t *totals = counter_by_thread(lines, comm, counter);
    const json_t *total;
    const char *tid;
    double sum = 0;

    json_object_foreach (totals, tid, total)
        sum += json_number_value(total);
    json_decref(totals);
    return sum;
}

double thread_seconds(const json_t *lines, const char *comm)
{
    const json_t *line;
    const json_t *thread;
    double seconds = 0;
    size_t i;
    size_t j;

    json_array_foreach (lines, i, line)
        json_array_foreach (json_object_get(line, "threads"), j, thread)
            if (is_named(thread, comm))
                seconds += json_at(thread, "cpu_pct") / 100 * json_at(line, "duration_s");
    return seconds;
}

const json_t *find_thread(const json_t *line, const char *comm)
{
    const json_t *thread;
    size_t i;

    json_array_foreach (json_object_get(line, "threads"), i, thread)
        if (is_named(thread, comm))
            return thread;
    return NULL;
}

const json_t *find_cpu(const json_t *line, int cpu)
{
    const json_t *entry;
    size_t i;

    json_array_foreach (json_object_get(line, "cpus"), i, entry)
        if (json_at(entry, "cpu") == cpu)
            return entry;
    return NULL;
}

double lines_total(const json_t *lines, const char *path)
{
    const json_t *line;
    double sum = 0;
    size_t i;

    json_array_foreach (lines, i, line)
        sum += isnan(json_at(line, path)) ? 0 : json_at(line, path);
    return sum;
}

const char *accounting_of(const json_t *line)
{
    const char *text =
        json_string_value(json_object_get(json_object_get(line, "health"), "accounting"));

    require(text, "the interval has no accounting");
    return text;
}

void await_threads(pid_t pid, const char *name, int count)
{
    shell_ok("until [ $(cat /proc/%d/comm) = %s ] && [ $(ls /proc/%d/task | wc -l) -ge %d ]; do "
             "grep -q '^State:.[^Z]' /proc/%d/status || exit 1; sleep 0.05; done",
             pid, name, pid, count, pid);
}
