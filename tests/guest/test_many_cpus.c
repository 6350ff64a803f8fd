/* A machine with 64 CPUs in two nodes. */
/* guest: --cpus 64 --numa */
#include "collect/host/host.h"
#include "support/figures.h"
#include "support/test.h"

#define BUSY_CPU 40

static void load_shows_on_its_cpu_and_node(void **state)
{
    (void)state;

    /* The emulator runs all CPUs on one thread, so the rate is low, and the collector kept apart.
     */
    const json_t *lines = json_lines(shell_ok("taskset -c %d spin & sleep 1; taskset -c 0 pmutop "
                                              "--format json -F 19 -d 2 -n 2; kill $!",
                                              BUSY_CPU));
    const json_t *last = last_line(lines);
    struct machine *machine = host_describe();

    assert_int_equal(json_array_size(json_object_get(last, "cpus")), 64);
    assert_true(json_at(find_cpu(last, BUSY_CPU), "busy_pct") > 90);
    assert_true(json_at(find_cpu(last, BUSY_CPU + 1), "busy_pct") < 50);
    assert_true(json_at(find_cpu(last, BUSY_CPU), "counters.cycles") > 0);
    assert_true(thread_counter(lines, "spin", "cycles") > 0);
    assert_int_equal(machine->cpus.items[BUSY_CPU].group[BY_NODE], 1);
    assert_int_equal(machine->cpus.items[0].group[BY_NODE], 0);
    machine_free(machine);
}

TEST_MAIN(cmocka_unit_test(load_shows_on_its_cpu_and_node))
