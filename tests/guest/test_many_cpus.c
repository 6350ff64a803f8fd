/* A machine with 64 CPUs in two nodes. */
/* guest: --cpus 64 --numa */
#include "collect/host/host.h"
#include "support/figures.h"
#include "support/test.h"

#define BUSY_CPU 40

static void load_shows_on_its_cpu_and_node(void **state)
{
    (void)state;

    /* A busy CPU holds up the emulator's others, so the load begins once events are open. */
    const json_t *lines = json_lines(
        shell_ok("pmutop --format json -a -F 19 -d 600 -- taskset -c %d loop 3e9 busy", BUSY_CPU));
    const json_t *last = last_line(lines);
    const json_t *busy = find_thread(last, "busy");
    struct machine *machine = host_describe();

    assert_int_equal(json_array_size(json_object_get(last, "cpus")), 64);
    require(busy, "the busy thread is missing");
    assert_true(json_at(find_cpu(last, BUSY_CPU), "busy_pct") > json_at(busy, "cpu_pct") / 2);
    assert_true(json_at(find_cpu(last, BUSY_CPU + 1), "busy_pct") < json_at(busy, "cpu_pct") / 4);
    assert_true(json_at(find_cpu(last, BUSY_CPU), "counters.cycles") > 0);
    assert_true(json_at(busy, "counters.cycles") > 0);
    assert_int_equal(machine->cpus.items[BUSY_CPU].group[BY_NODE], 1);
    assert_int_equal(machine->cpus.items[0].group[BY_NODE], 0);
    machine_free(machine);
}

TEST_MAIN(cmocka_unit_test(load_shows_on_its_cpu_and_node))
