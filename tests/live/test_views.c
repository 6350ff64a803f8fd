/* The annotation and the timeline of real programs, reached by keys in a real terminal. */
#include "support/built.h"
#include "support/test.h"

#include <sched.h>

#define TMUX "tmux -S views.socket -f /dev/null "
#define CAPTURE TMUX "capture-pane -p"

static pid_t open_terminal(const char *arguments)
{
    need_perf();
    need_program("tmux");
    shell_ok("rm -f views.socket");

    pid_t server = spawn(TMUX "-D");

    wait_until("test -S views.socket");
    shell_ok(TMUX "new-session -d -x 160 -y 40 env LC_ALL=C NO_COLOR=1 pmutop %s", arguments);
    return server;
}

static void keys_reach_the_hot_line_of_an_inlined_function(void **state)
{
    pid_t server = open_terminal("-F 999 -- two_loops 3");

    (void)state;
    wait_until(CAPTURE " | grep -Eq 'two_loops.* both'");
    shell_ok(TMUX "send-keys '}' '}' '}' a");
    wait_until(CAPTURE " | grep -Eq '(1[0-9]|[2-9][0-9])[0-9][0-9] samples'");
    wait_until(CAPTURE " | grep -q 'inlined from heavy'");

    const char *share = shell_ok(CAPTURE " | grep -F 'CHURN(3 * rounds)' | tr -d '|'");

    assert_near(strtod(share, NULL), 75, sampling_tolerance(75, 1000));
    spawn_end(server);
}

static void two_threads_on_one_cpu_alternate(void **state)
{
    char *arguments = xasprintf("-- taskset -c %d sh -c 'spin 20 & exec spin 20'", sched_getcpu());
    pid_t server = open_terminal(arguments);

    (void)state;
    free(arguments);
    wait_until(CAPTURE " | grep -q Timeline");
    shell_ok(TMUX "send-keys 6");
    wait_until(CAPTURE " | grep -q 'B spin' && " CAPTURE " | grep -q '|[12][.0]* s'");
    shell_ok(TMUX "send-keys -N 25 + && " TMUX
                  "send-keys -N 12 -- -"); /* all the way in, and back */
    wait_until(CAPTURE " | grep -q ' 1 ms/cell'");
    shell_ok(TMUX "send-keys End"); /* the first lane may be of a CPU that they have left */
    wait_until(TMUX "send-keys n && " CAPTURE " | grep 'CPU [0-9]* ' | tr -cd AB | tr -s AB | "
                    "grep -q ABAB");
    wait_until(TMUX "send-keys n && " CAPTURE " | grep -q 'preempted by spin ([0-9]*, priority'");
    assert_contains(shell_ok(CAPTURE " | grep 'A spin'"), "==");
    spawn_end(server);
}

TEST_MAIN(cmocka_unit_test(keys_reach_the_hot_line_of_an_inlined_function),
          cmocka_unit_test(two_threads_on_one_cpu_alternate))
