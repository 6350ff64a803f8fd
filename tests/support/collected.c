#include "support/collected.h"

#include "base/clock.h"
#include "support/figures.h"
#include "support/test.h"

#include <math.h>
#include <poll.h>

struct collect_config config;
struct model model;
struct feed *feed;
pid_t spinner;

void collected_set_up(void)
{
    config = (struct collect_config){.interval_ns = 400 * NS_PER_MS};
    spinner = spawn("spin");
    await_threads(spinner, "spin", 1);
    vec_push(&config.target.pids.ids, spinner);
    model_init(&model);
}

void collected_tear_down(void)
{
    collected_end();
    spawn_end(spinner);
    model_fini(&model);
    vec_free(&config.target.pids.ids);
}

void collected_begin(void)
{
    struct error error;

    feed = collector_open(&config, &error);
    require(feed, "%s", error.text);
}

static void take_update(void)
{
    struct update *update = feed->next(feed);

    if (update)
        assert_int_equal(model_apply(&model, update), 0);
    else
        poll(&(struct pollfd){.fd = feed->fd, .events = POLLIN}, 1, -1);
}

void collected_end(void)
{
    if (!feed)
        return;
    feed->finish(feed);
    while (!model.has_ended)
        take_update();
    feed->close(feed);
    feed = NULL;
}

void await_intervals(uint64_t count)
{
    for (uint64_t wanted = model.interval_total + count; model.interval_total < wanted;)
        take_update();
}

const struct interval *newest(void)
{
    return history_last(&model.history, 1).items[0];
}

struct total total_of(const char *name)
{
    uint32_t counter = catalog_find_counter(&model.catalog, name);
    struct total total = {.value = NAN};
    struct task_table table;

    tasks_query(&table,
                &(struct scope){&model, history_last(&model.history, 1), &(struct focus){0}},
                BY_THREAD);
    vec_each (row, &table.rows)
        if (counter && model.catalog.threads.items[row->thread].tid == spinner)
            total = row->totals[counter];
    task_table_fini(&table);
    return total;
}

void assert_sampled(const char *name)
{
    assert_string_equal(model.catalog.counters.items[newest()->sampled_counter].name, name);
    assert_true(newest()->health[HEALTH_SAMPLES] > 0);
}

void assert_notice(enum notice_topic topic, const char *part)
{
    require(model.notices[topic], "no notice says '%s'", part);
    assert_contains(model.notices[topic], part);
}
