#include "collect/counters/counts_table.h"

#include "base/clock.h"
#include "base/hash.h"

#include <math.h>

/* The groups of a hybrid CPU are read one after another, so their times never agree exactly. */
#define WHOLE_COVERAGE 0.9999
#define WHOLE_HYBRID_COVERAGE 0.99
#define DOUBT_SHARE 0.01
#define TURN_NS (20 * NS_PER_MS) /* no group waits longer than this for each other group */

static uint64_t key_of(const struct task *task, int cpu)
{
    return hash_pair((uintptr_t)task, (uint64_t)cpu);
}

struct account *counts_table_account(struct counts_table *counts_table, struct task *task, int cpu)
{
    struct map_entry *entry = map_insert(&counts_table->accounts, key_of(task, cpu));

    if (!entry->pointer) {
        struct account *account = xcalloc(1, sizeof *account + counts_table->plan->natives.count *
                                                                   sizeof(struct count_cell));

        account->task = task;
        account->cpu = cpu;
        entry->pointer = account;
    }
    return entry->pointer;
}

static bool is_on(const struct plan *plan, size_t native, int cpu)
{
    return cpu >= 0 &&
           plan_group_is_on(plan, &(struct plan_group){.core = plan->natives.items[native].core},
                            cpu);
}

void account_run(struct account *account, const struct plan *plan, uint64_t run_ns,
                 bool is_doubtful)
{
    account->run_ns += run_ns;
    vec_each (native, &plan->groups.items[SOFTWARE_GROUP].natives) {
        enum native_kind kind = plan->natives.items[*native].kind;

        if (kind == NATIVE_CLOCK)
            count_cell_add(&account->cells[*native], run_ns, run_ns, run_ns, is_doubtful);
        else if (kind == NATIVE_SAMPLED && is_on(plan, *native, account->cpu))
            count_cell_add(&account->cells[*native], 0, run_ns, run_ns, true);
    }
}

void counts_table_sample(struct counts_table *counts_table, struct task *task, int cpu,
                         uint64_t period)
{
    const struct plan *plan = counts_table->plan;

    vec_each (native, &plan->groups.items[SOFTWARE_GROUP].natives)
        if (plan->natives.items[*native].kind == NATIVE_SAMPLED && is_on(plan, *native, cpu))
            counts_table_account(counts_table, task, cpu)->cells[*native].value += period;
}

void counts_table_clear(struct counts_table *counts_table)
{
    map_each (entry, &counts_table->accounts)
        free(entry->pointer);
    map_fini(&counts_table->accounts);
    counts_table->hides_cpus = false;
}

/* A counter over all kinds of core, before scaling. */
struct sum {
    double value;
    double enabled_ns;
    double running_ns;
    double doubtful_ns;
    size_t cores;
};

/* Adds the terms of one core PMU, and gives the first of the next. */
static const struct plan_term *add_core(struct sum *sum, const struct plan *plan,
                                        const struct plan_term *term, const struct plan_term *end,
                                        const struct account *account, const struct account *cpu)
{
    int core = plan->natives.items[term->native].core;
    double running_ns = INFINITY;
    double rate = 0;
    double product = 0;

    for (; term < end && plan->natives.items[term->native].core == core; term++) {
        const struct count_cell *cell = &account->cells[term->native];
        const struct count_cell *whole = cpu ? &cpu->cells[term->native] : NULL;
        uint64_t enabled_ns = cell->enabled_ns;

        /* While a CPU's group was off the PMU, only the software group saw who ran. */
        if (whole && whole->enabled_ns > whole->running_ns)
            enabled_ns = account->run_ns;
        sum->enabled_ns = fmax(sum->enabled_ns, (double)enabled_ns);
        sum->doubtful_ns = fmax(sum->doubtful_ns, (double)cell->doubtful_ns);
        running_ns = fmin(running_ns, (double)cell->running_ns);
        if (!cell->running_ns)
            continue;

        double own = term->weight * (double)cell->value / (double)cell->running_ns;

        if (term->joins == PART_ADDS) {
            rate += product;
            product = own;
        } else if (term->joins == PART_MULTIPLIES) {
            product *= own;
        } else if (cell->value) {
            product /= own;
        } else {
            running_ns = 0; /* nothing to divide by, so nothing is known */
        }
    }
    sum->value += (rate + product) * running_ns;
    sum->running_ns += running_ns;
    sum->cores++;
    return term;
}

static struct sum sum_of(const struct plan *plan, const struct plan_counter *counter,
                         const struct account *account, const struct account *cpu)
{
    const struct plan_term *end = counter->terms.items + counter->terms.count;
    struct sum sum = {0};

    for (const struct plan_term *term = counter->terms.items; term < end;)
        term = add_core(&sum, plan, term, end, account, cpu);
    /* Time on a kind of core that lacks the event is not time spent waiting for the PMU. */
    if (counter->is_partial && !cpu && account->task) {
        /* But it would pass for the thread's whole count, as in a ratio. */
        if (!counter->names_pmu)
            sum.doubtful_ns = fmax(sum.doubtful_ns, sum.enabled_ns - sum.running_ns);
        sum.enabled_ns = sum.running_ns;
    }
    return sum;
}

struct reading counts_table_reading(const struct plan *plan, const struct plan_counter *counter,
                                    const struct account *account, const struct account *cpu)
{
    struct sum sum = sum_of(plan, counter, account, cpu);

    if (sum.running_ns == 0)
        return (struct reading){0};

    double coverage = sum.running_ns / sum.enabled_ns;

    if (coverage >= (sum.cores > 1 ? WHOLE_HYBRID_COVERAGE : WHOLE_COVERAGE))
        coverage = 1;
    return (struct reading){
        .value = (uint64_t)(fmin(fmax(sum.value / coverage, 0), 0x1p63) + 0.5),
        .coverage = (float)coverage,
        .is_estimated = sum.doubtful_ns > DOUBT_SHARE * sum.running_ns,
    };
}

static const struct account *cpu_of(const struct counts_table *counts_table,
                                    const struct account *account)
{
    if (!account->task || counts_table->hides_cpus)
        return NULL;
    return map_pointer(&counts_table->accounts, key_of(NULL, account->cpu));
}

static void review(struct counts_table *counts_table, struct plan_counter *counter, bool is_final)
{
    const struct plan *plan = counts_table->plan;
    double patience_ns = (double)(TURN_NS * plan->groups.count);
    double busy_ns = 0;

    counter->is_starved = false;
    map_each (entry, &counts_table->accounts) {
        const struct account *account = entry->pointer;
        const struct account *cpu = cpu_of(counts_table, account);
        struct sum sum = sum_of(plan, counter, account, cpu);

        vec_each (term, &counter->terms)
            counter->has_counted |=
                term->joins == PART_ADDS && account->cells[term->native].value > 0;
        if (account->task && account->task->tid != 0)
            busy_ns += sum.running_ns;
        counter->is_starved |= !cpu && sum.running_ns == 0 && sum.enabled_ns > patience_ns;
    }

    uint64_t earlier_ns = counter->silent_ns;

    counter->silent_ns += (uint64_t)busy_ns;
    if (!is_final && !counter_is_silent(counter))
        counter->silent_ns = earlier_ns;
}

void counts_table_review(struct counts_table *counts_table, bool is_final)
{
    vec_each (counter, &counts_table->plan->counters)
        if (counter->is_hardware)
            review(counts_table, counter, is_final);
}

/*
 * A thread that was renamed has run time in rows under its former ids. Its counts are all in the
 * latest, and those rows must not look as if they had gone uncounted.
 */
static void cover_former_rows(struct counts_table *counts_table, struct tasks *tasks,
                              const struct plan_counter *counter, size_t column)
{
    struct interval *interval = builder_interval(tasks->builder);
    const struct table *table = &interval->tables[ENTITY_THREAD];

    for (size_t i = 0; i < table->rows.count; i++) {
        const struct row *row = &table->rows.items[i];
        struct reading *reading = &interval_readings(interval, ENTITY_THREAD, i)[column];
        const struct account *account =
            reading->coverage > 0 || row->id >= tasks->by_id.count
                ? NULL
                : map_pointer(&counts_table->accounts,
                              key_of(tasks->by_id.items[row->id], row->cpu));

        if (account && account->task)
            reading->coverage = counts_table_reading(counts_table->plan, counter, account,
                                                     cpu_of(counts_table, account))
                                    .coverage;
    }
}

/* What the kernel's totals have of the same, or RESOURCE_COUNT. */
static enum resource resource_of(const struct plan *plan, const struct plan_counter *counter)
{
    size_t index = counter->terms.items[0].native;
    enum native_kind kind = plan->natives.items[index].kind;

    if (counter->terms.count > 1 || kind == NATIVE_PLAIN || kind == NATIVE_SAMPLED ||
        kind == NATIVE_MIGRATIONS)
        return RESOURCE_COUNT;
    if (kind == NATIVE_CLOCK)
        return RESOURCE_RUN_NS;
    /* The first of a kind is the one that is always counted. Others have modifiers. */
    while (index-- > 0)
        if (plan->natives.items[index].kind == kind)
            return RESOURCE_COUNT;
    return kind == NATIVE_FAULTS ? RESOURCE_FAULTS : RESOURCE_SWITCHES;
}

void counts_table_publish(struct counts_table *counts_table, struct task_accounting *accounting)
{
    struct tasks *tasks = accounting->tasks;
    struct builder *builder = tasks->builder;

    counts_table_review(counts_table, true);
    vec_each (counter, &counts_table->plan->counters) {
        uint32_t id = builder_counter(builder, counter->name, counter->is_time);
        size_t column = interval_counter_column(builder_interval(builder), id);

        enum resource resource = resource_of(counts_table->plan, counter);

        if (resource != RESOURCE_COUNT)
            vec_push(&accounting->counters, (struct resource_counter){id, resource});
        if (counter->is_generic && counter_is_silent(counter))
            continue;
        map_each (entry, &counts_table->accounts) {
            const struct account *account = entry->pointer;
            struct reading reading = counts_table_reading(counts_table->plan, counter, account,
                                                          cpu_of(counts_table, account));

            if (account->task)
                builder_count(builder, ENTITY_THREAD, task_id(tasks, account->task), account->cpu,
                              id, reading);
            else if (!counts_table->hides_cpus)
                builder_count(builder, ENTITY_CPU, 0, account->cpu, id, reading);
        }
        cover_former_rows(counts_table, tasks, counter, column);
    }
    counts_table_clear(counts_table);
}
