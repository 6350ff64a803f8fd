/* The real binary in tmux, by keys alone. */
#include "base/clock.h"
#include "support/shell.h"
#include "support/test.h"

#include <string.h>
#include <unistd.h>

#define TMUX "LC_ALL=C.UTF-8 tmux -u -f /dev/null -S tmux.socket "
#define PATIENCE_NS (30 * NS_PER_S)

static int close_tmux(void **state)
{
    (void)state;
    shell(TMUX "kill-server; rm -f tmux.socket");
    return 0;
}

static const char *wait_for(const char *text)
{
    uint64_t until_ns = monotonic_ns() + PATIENCE_NS;
    const char *screen;

    while (!strstr(screen = shell_ok(TMUX "capture-pane -p"), text)) {
        require(monotonic_ns() < until_ns, "no '%s' in:\n%s", text, screen);
        usleep(50000);
    }
    return screen;
}

static const char *press(const char *keys, const char *awaited)
{
    shell_ok(TMUX "send-keys %s", keys);
    return wait_for(awaited);
}

static void keys_lead_from_a_busy_cpu_to_its_callchain_and_back(void **state)
{
    (void)state;
    need_perf();
    need_program("tmux");
    shell_ok(TMUX "new-session -d -x 100 -y 30 'exec pmutop -d 0.2 -- split 60'");
    wait_for("work ‹ sixty ‹ main");
    press("Space 1 /split Enter", "BUSIEST THREAD");
    press("Enter", "HOT FUNCTION");
    press("Enter", "› split (");
    assert_contains(press("Enter", "Callers"), "sixty ‹ main");
    assert_contains(press("Escape", "SELF%"), "All › CPU ");
    press("Escape", "HOT FUNCTION");
    assert_lacks(press("Escape", "BUSIEST THREAD"), "All ›");
}

static void a_past_spike_of_an_exited_process_is_drilled_to_its_chain(void **state)
{
    (void)state;
    need_perf();
    need_program("tmux");
    shell_ok(
        TMUX
        "new-session -d -x 100 -y 30 \"exec pmutop -d 0.5 -- sh -c 'spin 1.2; exec split 60'\"");
    wait_for("work ‹ sixty");
    for (uint64_t until_ns = monotonic_ns() + PATIENCE_NS; strstr(wait_for("split"), " spin  ");) {
        require(monotonic_ns() < until_ns, "the spike never left the window");
        usleep(50000);
    }
    shell_ok(TMUX "send-keys '{' '{'");
    press("-N 100 [", "hot ‹ middle");
    assert_contains(press("Enter Enter", "Callers"), "middle ‹ outer ‹ main");
}

TEST_MAIN(cmocka_unit_test_teardown(keys_lead_from_a_busy_cpu_to_its_callchain_and_back,
                                    close_tmux),
          cmocka_unit_test_teardown(a_past_spike_of_an_exited_process_is_drilled_to_its_chain,
                                    close_tmux))
