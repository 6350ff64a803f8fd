/* Every signal that ends a program ends the real binary, whatever it is waiting for. */
#include "base/clock.h"
#include "support/built.h"
#include "support/shell.h"
#include "support/test.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIXTURE "$SOURCE/tests/fixtures/version1.pmutop"

/* The promise is two seconds. The rest is for a loaded machine: each case used to wait for ever. */
#define PATIENCE_NS (10 * NS_PER_S)

/* As waitpid() gives it, without the flag for a core dump. */
static int status_after(pid_t pid, int number)
{
    int status = 0;

    kill(pid, number);
    for (uint64_t until_ns = monotonic_ns() + PATIENCE_NS; waitpid(pid, &status, WNOHANG) == 0;
         usleep(5000))
        require(monotonic_ns() < until_ns, "signal %d did not end it", number);
    return status & ~WCOREFLAG;
}

static pid_t start(const char *call)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    return spawn("env --default-signal pmutop %s", call);
}

/* Until its main thread sleeps in a kernel function with such a name. */
static void await_wait_in(pid_t pid, const char *pattern)
{
    if (access("/proc/self/wchan", R_OK) != 0)
        skip_because("this kernel has no wchan");
    wait_until("grep -qx pmutop /proc/%d/comm && grep -qE '%s' /proc/%d/wchan", pid, pattern, pid);
}

static void each_signal_leaves_a_whole_recording(void **state)
{
    const int polite[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    const int others[] = {SIGUSR1, SIGUSR2,   SIGPIPE, SIGALRM, SIGSTKFLT, SIGXCPU,      SIGXFSZ,
                          SIGIO,   SIGVTALRM, SIGPROF, SIGPWR,  SIGRTMIN,  SIGRTMIN + 7, SIGRTMAX};

    (void)state;
    for (size_t i = 0; i < LENGTH(polite) + LENGTH(others); i++) {
        int number = i < LENGTH(polite) ? polite[i] : others[i - LENGTH(polite)];
        pid_t pid = start("record -o signalled -d 0.05 -p $PPID 2>/dev/null");

        wait_until("test -s signalled");
        assert_int_equal(status_after(pid, number), i < LENGTH(polite) ? 0 : number);
        assert_lacks(shell_ok("pmutop replay signalled -b 2>&1 && rm signalled"), "cut short");
    }
}

static void an_ignored_signal_stays_ignored(void **state)
{
    pid_t pid = spawn("env --ignore-signal=HUP,USR1 pmutop -d 0.05 -p $PPID -o ignoring.json");

    (void)state;
    wait_until("test -s ignoring.json");
    shell_ok("kill -HUP %d; kill -USR1 %d; wc -l <ignoring.json >lines", pid, pid);
    wait_until("test $(wc -l <ignoring.json) -gt $(($(cat lines) + 3))");
    assert_int_equal(status_after(pid, SIGTERM), 0);
}

static void a_reader_that_stops_reading_holds_nothing_up(void **state)
{
    static const struct {
        const char *call;
        int number;
    } cases[] = {
        {"-b -d 0.05 -p $PPID >full", SIGINT},
        {"record -o full -d 0.05 -p $PPID", SIGTERM},
        {"replay " FIXTURE " --format svg -o full", SIGHUP},
        {"--format json -d 0.05 -p $PPID >full 2>&1", SIGQUIT},
        {"--format csv -d 0.05 -p $PPID >full", SIGUSR1},
        {"diff " FIXTURE " " FIXTURE " >full", SIGTERM},
        {"list >full", SIGALRM},
        {"doctor >full", SIGINT},
    };

    (void)state;
    shell_ok("mkfifo full");

    pid_t holder = spawn("sleep 600 <>full");

    shell("dd if=/dev/zero of=full bs=1 oflag=nonblock 3<>full");
    for (size_t i = 0; i < LENGTH(cases); i++) {
        pid_t pid = start(cases[i].call);

        await_wait_in(pid, "pipe_w");
        assert_int_equal(status_after(pid, cases[i].number), cases[i].number);
    }

    /* Nor does a reader of the notices keep a recording from growing. */
    pid_t pid = start("record -o growing --software --screen topdown -d 0.05 -p $PPID 2>full");

    wait_until("test $(pmutop replay growing --format json | wc -l) -gt 3");
    status_after(pid, SIGTERM);
    assert_lacks(shell_ok("pmutop replay growing -b 2>&1"), "cut short");
    spawn_end(holder);
}

static void a_fifo_without_its_other_end_holds_nothing_up(void **state)
{
    static const struct {
        const char *call;
        const char *wait;
        int status;
    } cases[] = {
        {"-o lonely -p $PPID", "partner|fifo", SIGTERM},
        {"record -o lonely -p $PPID", "partner|fifo", SIGTERM},
        {"replay lonely -b", "poll", 0},
        {"diff lonely " FIXTURE, "poll", SIGTERM},
    };

    (void)state;
    shell_ok("mkfifo lonely");
    for (size_t i = 0; i < LENGTH(cases); i++) {
        pid_t pid = start(cases[i].call);

        await_wait_in(pid, cases[i].wait);
        assert_int_equal(status_after(pid, SIGTERM), cases[i].status);
    }
}

static void a_command_that_ignores_sigterm_is_killed(void **state)
{
    pid_t pid =
        start("record -o stubborn -- sh -c 'trap \"\" TERM; sleep 60 & echo $! >pid; wait'");

    (void)state;
    wait_until("test -s pid");
    assert_int_equal(status_after(pid, SIGTERM), W_EXITCODE(128 + SIGKILL, 0));
    wait_until("! grep -qs '^State:.[^Z]' /proc/$(cat pid)/status");
    assert_lacks(shell_ok("pmutop replay stubborn -b 2>&1"), "cut short");
}

TEST_MAIN(cmocka_unit_test(each_signal_leaves_a_whole_recording),
          cmocka_unit_test(an_ignored_signal_stays_ignored),
          cmocka_unit_test(a_reader_that_stops_reading_holds_nothing_up),
          cmocka_unit_test(a_fifo_without_its_other_end_holds_nothing_up),
          cmocka_unit_test(a_command_that_ignores_sigterm_is_killed))
