/* The table of threads, and of their groups. */
#include "base/hash.h"
#include "model/query/samples.h"
#include "model/query/thread_lives.h"
#include "model/query/totals.h"

#include <assert.h>
#include <stdio.h>
#include <sys/param.h>

static uint64_t task_key(const struct catalog *catalog, enum task_grouping grouping,
                         uint32_t thread)
{
    const struct thread *entry = &catalog->threads.items[thread];

    switch (grouping) {
    case BY_PROCESS:
    case BY_TREE:
        return catalog->processes.items[entry->process].key;
    case BY_NAME:
        return hash_text(entry->comm);
    case BY_CGROUP:
        return cgroup_key(&catalog->cgroups.items[entry->cgroup]);
    default:
        return entry->key;
    }
}

size_t task_keys(const struct catalog *catalog, enum task_grouping grouping, uint32_t thread,
                 uint64_t keys[TREE_DEPTH_LIMIT])
{
    uint32_t process = catalog->threads.items[thread].process;
    size_t count = 0;

    keys[count++] = task_key(catalog, grouping, thread);
    while (grouping == BY_TREE && count < TREE_DEPTH_LIMIT &&
           (process = catalog_parent(catalog, process)))
        keys[count++] = catalog->processes.items[process].key;
    return count;
}

const char *task_name(const struct catalog *catalog, enum task_grouping grouping,
                      const struct task_row *row)
{
    const struct thread *thread = &catalog->threads.items[row->thread];

    if (grouping == BY_CGROUP)
        return thread->cgroup ? catalog->cgroups.items[thread->cgroup].label : "(unknown)";
    return grouping == BY_PROCESS || grouping == BY_TREE
               ? catalog->processes.items[row->process].name
               : thread->comm;
}

void focus_on_task(struct focus *focus, const struct catalog *catalog, enum task_grouping grouping,
                   const struct task_row *row)
{
    uint64_t *const keys[TASK_GROUPING_COUNT] = {
        [BY_THREAD] = &focus->thread_key,
        [BY_PROCESS] = &focus->process_key,
        [BY_TREE] = &focus->tree_key,
        [BY_CGROUP] = &focus->cgroup_key,
    };

    if (grouping == BY_NAME)
        snprintf(focus->comm, sizeof focus->comm, "%s", catalog->threads.items[row->thread].comm);
    else
        *keys[grouping] = row->key;
}

/* One thread's part in one row. */
struct row_member {
    size_t row;
    uint32_t thread;
    int64_t value[THREAD_VALUE_COUNT];
    const struct interval *last;
    int64_t longest_ns; /* on one CPU, in that interval */
    int32_t cpu;
};

struct task_query {
    struct task_table *table;
    const struct scope *scope;
    const struct catalog *catalog;
    struct tally tally;
    struct map rows;    /* index + 1, by key */
    struct map members; /* index + 1, by row and thread key */
    VEC(struct row_member) member_list;
    VEC(size_t) lists; /* for each thread seen: a count, then so many members */
    size_t *list_of;   /* by thread: 1 + its place in `lists` */
};

static size_t row_of(struct task_query *query, uint64_t key)
{
    struct map_entry *entry = map_insert(&query->rows, key);

    if (!entry->value) {
        struct task_row row = {.key = key, .cpu = CPU_UNKNOWN};

        values_clear(row.value, THREAD_VALUE_COUNT);
        values_clear(row.process_value, PROCESS_VALUE_COUNT);
        values_clear(row.cgroup_value, CGROUP_VALUE_COUNT);
        vec_push(&query->table->rows, row);
        entry->value = query->table->rows.count;
    }
    return entry->value - 1;
}

/* The members that a thread's figures go to: a count, then their indexes. */
static const size_t *members_of(struct task_query *query, uint32_t thread)
{
    if (!query->list_of[thread]) {
        uint64_t keys[TREE_DEPTH_LIMIT];
        size_t count = task_keys(query->catalog, query->table->grouping, thread, keys);

        query->list_of[thread] = query->lists.count + 1;
        vec_push(&query->lists, count);
        for (size_t i = 0; i < count; i++) {
            struct row_member member = {.row = row_of(query, keys[i])};
            struct map_entry *entry = map_insert(
                &query->members, hash_pair(member.row, query->catalog->threads.items[thread].key));

            if (!entry->value) {
                values_clear(member.value, THREAD_VALUE_COUNT);
                vec_push(&query->member_list, member);
                entry->value = query->member_list.count;
            }
            vec_push(&query->lists, entry->value - 1);
        }
    }
    return &query->lists.items[query->list_of[thread] - 1];
}

static void add_thread_row(struct task_query *query, const struct interval *interval, size_t index,
                           bool is_on_cpu_in_focus)
{
    const struct row *row = &interval->tables[ENTITY_THREAD].rows.items[index];
    int64_t run_ns = row->value[THREAD_RUN_NS];
    const size_t *list = members_of(query, row->id);

    for (size_t i = 1; i <= list[0]; i++) {
        assert(list[i] < query->member_list.count);

        struct row_member *member = &query->member_list.items[list[i]];

        if (!is_on_cpu_in_focus) {
            vec_each (field, &entity_fields[ENTITY_THREAD])
                if (field->over_time == MERGE_LAST)
                    value_merge(MERGE_LAST, &member->value[field->index], row->value[field->index]);
            continue;
        }
        values_merge(ENTITY_THREAD, member->value, row->value);
        tally_add(&query->tally, member->row, interval, ENTITY_THREAD, index);
        if (!member->last)
            member->cpu = CPU_UNKNOWN;
        if (member->last != interval)
            member->longest_ns = 0;
        if (run_ns > member->longest_ns) {
            member->longest_ns = run_ns;
            member->cpu = row->cpu;
        }
        member->thread = row->id;
        member->last = interval;
    }
}

/* A thread's part in a row ends with its exit, or when it takes another name or cgroup. */
static bool has_moved(const struct task_query *query, const struct row_member *member,
                      const struct thread_life *life)
{
    enum task_grouping grouping = query->table->grouping;

    return life->latest != member->thread && task_key(query->catalog, grouping, life->latest) !=
                                                 task_key(query->catalog, grouping, member->thread);
}

/*
 * Blocked time is what is left of a life, so it all goes to the row that the thread ends in. None
 * of it is in view when CPUs are in focus.
 */
static void add_off_cpu(const struct task_query *query, struct row_member *member,
                        const struct thread_life *life)
{
    int64_t *value = member->value;

    value[THREAD_BLOCKED_NS] = MISSING;
    if (query->scope->focus->has_cpus)
        return;

    struct off_cpu_times times = thread_life_off_cpu(life, query->catalog, query->scope->span);
    bool is_known = times.blocked_ns != MISSING && value[THREAD_PREEMPTED_NS] != MISSING;

    if (has_moved(query, member, life))
        times = (struct off_cpu_times){.blocked_ns = is_known ? 0 : MISSING};
    if (times.preempted_ns)
        value_add(&value[THREAD_PREEMPTED_NS], times.preempted_ns);
    value[THREAD_BLOCKED_NS] = times.blocked_ns;
    value[THREAD_UNKNOWN_NS] = times.unknown_ns;
}

/* The processes or cgroups of the threads. */
struct owners {
    enum entity entity;
    struct draft members;
    struct map joined; /* by row and id */
};

/* Adds an owner to a row, unless the row has had it. */
static void join_owner(struct owners *owners, const struct row_member *member, uint32_t id,
                       int64_t *group, bool is_first, bool has_exited)
{
    struct map_entry *entry = map_insert(&owners->joined, id_pair((uint32_t)member->row, id));
    const int64_t *values = draft_values(&owners->members, owners->entity, id, CPU_UNKNOWN);

    /* The entry is 1 while only exited threads of it have come, and 2 after a living one. */
    if (!entry->value)
        values_join(owners->entity, group, values, is_first, has_exited);
    else if (entry->value == 1 && !has_exited)
        vec_each (field, &entity_fields[owners->entity])
            if (field->over_group == MERGE_SUM_LIVING)
                value_add(&group[field->index], values[field->index]);
    entry->value = MAX(entry->value, has_exited ? 1U : 2U);
}

static void add_members(struct task_query *query)
{
    struct span span = query->scope->span;
    struct owners processes = {ENTITY_PROCESS, .members = members_over(span, ENTITY_PROCESS)};
    struct owners cgroups = {ENTITY_CGROUP, .members = members_over(span, ENTITY_CGROUP)};
    /* A row of just one process keeps its last reading, like its other figures. */
    bool is_one_process =
        query->table->grouping == BY_THREAD || query->table->grouping == BY_PROCESS;
    struct thread_lives lives;

    thread_lives_init(&lives, query->catalog, span);
    vec_each (member, &query->member_list) {
        struct task_row *row = &query->table->rows.items[member->row];
        const struct thread *thread = &query->catalog->threads.items[member->thread];
        bool is_first = !row->members;

        if (!member->last)
            continue;

        const struct thread_life *life = thread_life_of(&lives, member->thread);
        bool is_gone = life->exit_ns != MISSING || has_moved(query, member, life);

        member->value[THREAD_EXIT_NS] = life->exit_ns;
        add_off_cpu(query, member, life);
        values_join(ENTITY_THREAD, row->value, member->value, is_first, is_gone);
        join_owner(&processes, member, thread->process, row->process_value, is_first,
                   is_gone && !is_one_process);
        join_owner(&cgroups, member, thread->cgroup, row->cgroup_value, is_first, is_gone);
        row->members++;
        if (task_key(query->catalog, query->table->grouping, member->thread) == row->key) {
            row->thread = member->thread;
            row->process = thread->process;
            row->cpu = member->cpu;
        }
    }
    thread_lives_fini(&lives);
    members_fini(&processes.members);
    members_fini(&cgroups.members);
    map_fini(&processes.joined);
    map_fini(&cgroups.joined);
}

static int busiest_first(const void *first, const void *second)
{
    const struct task_row *a = first;
    const struct task_row *b = second;
    int order = COMPARE(b->value[THREAD_RUN_NS], a->value[THREAD_RUN_NS]);

    return order ? order : COMPARE(a->key, b->key);
}

static void finish_rows(struct task_query *query)
{
    struct task_table *table = query->table;
    const struct catalog *catalog = query->catalog;
    size_t kept = 0;

    table->totals = tally_finish(&query->tally, table->rows.count);
    for (size_t i = 0; i < table->rows.count; i++) {
        struct task_row row = table->rows.items[i];

        row.totals = table->totals + i * table->counter_count;
        /* As for one thread, most of a group's blocked time must be known. */
        if (row.members > 1 && row.value[THREAD_UNKNOWN_NS] > row.value[THREAD_BLOCKED_NS] &&
            row.value[THREAD_UNKNOWN_NS] > (int64_t)table->duration_ns / 100)
            row.value[THREAD_BLOCKED_NS] = MISSING;
        if (table->grouping == BY_TREE) {
            row.process = catalog_find_process(catalog, row.key);
            row.parent_key = catalog->processes.items[catalog_parent(catalog, row.process)].key;
        }
        if (row.members)
            table->rows.items[kept++] = row;
    }
    table->rows.count = kept;
    vec_sort(&table->rows, busiest_first);
}

void tasks_query(struct task_table *table, const struct scope *scope, enum task_grouping grouping)
{
    const struct catalog *catalog = &scope->model->catalog;
    struct task_query query = {
        .table = table,
        .scope = scope,
        .catalog = catalog,
        .tally.counter_count = catalog->counters.count,
        .list_of = xcalloc(catalog->threads.count, sizeof *query.list_of),
    };
    struct thread_filter filter;

    *table = (struct task_table){
        .grouping = grouping,
        .duration_ns = span_duration_ns(scope->span),
        .counter_count = catalog->counters.count,
    };
    span_machine(scope->span, table->machine);
    thread_filter_init(&filter, scope);
    span_each (interval, scope->span) {
        const struct table *threads = &interval->tables[ENTITY_THREAD];

        for (size_t i = 0; i < threads->rows.count; i++)
            if (thread_filter_has(&filter, threads->rows.items[i].id))
                add_thread_row(&query, interval, i,
                               focus_has_cpu(scope->focus, threads->rows.items[i].cpu));
    }
    add_members(&query);
    finish_rows(&query);
    thread_filter_fini(&filter);
    map_fini(&query.rows);
    map_fini(&query.members);
    vec_free(&query.member_list);
    vec_free(&query.lists);
    free(query.list_of);
}

void task_table_fini(struct task_table *table)
{
    vec_free(&table->rows);
    free(table->totals);
    table->totals = NULL;
}

struct row_values task_row_values(const struct task_table *table, const struct task_row *row)
{
    return (struct row_values){{[ENTITY_THREAD] = row->value,
                                [ENTITY_PROCESS] = row->process_value,
                                [ENTITY_CGROUP] = row->cgroup_value,
                                [ENTITY_MACHINE] = table->machine},
                               table->duration_ns,
                               row->totals,
                               table->counter_count};
}
