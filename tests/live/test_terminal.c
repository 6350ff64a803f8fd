/* The real binary on a terminal of our own: however it ends, the terminal is as it was. */
#include "base/clock.h"
#include "base/vec.h"
#include "support/shell.h"
#include "support/test.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_NS (30 * NS_PER_S)
#define LEAVES_SCREEN "\033[?1049l"
#define WATCH "exec pmutop -d 0.1 -p $PPID"

struct session {
    int master;
    pid_t pid;
    struct termios before;
    VEC(char) seen; /* ends in a NUL */
};

static int set_up(void **state)
{
    *state = xcalloc(1, sizeof(struct session));
    return 0;
}

static void stop(struct session *session)
{
    if (session->pid > 0) {
        kill(session->pid, SIGKILL);
        waitpid(session->pid, NULL, 0);
    }
    if (session->master > 0)
        close(session->master);
    vec_free(&session->seen);
    *session = (struct session){0};
}

static int tear_down(void **state)
{
    stop(*state);
    free(*state);
    return 0;
}

static void start(struct session *session, const char *command)
{
    const char *dir = scratch_dir();

    stop(session);
    vec_resize(&session->seen, 1);
    session->pid =
        forkpty(&session->master, NULL, NULL, &(struct winsize){.ws_row = 24, .ws_col = 80});
    require(session->pid >= 0, "no pseudo-terminal: %s", strerror(errno));
    if (session->pid == 0) {
        char go;

        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        setenv("TERM", "xterm-256color", 1);
        setenv("LC_ALL", "C.UTF-8", 1);
        unsetenv("NO_COLOR");
        if (chdir(dir) == 0 && read(STDIN_FILENO, &go, 1) == 1)
            execl("/bin/sh", "sh", "-c", command, NULL);
        _exit(127);
    }
    assert_int_equal(tcgetattr(session->master, &session->before), 0);
    assert_int_equal(write(session->master, "\n", 1), 1);
}

static void take_output(struct session *session)
{
    char buffer[4096];
    ssize_t size = poll(&(struct pollfd){session->master, POLLIN, 0}, 1, 20) > 0
                       ? read(session->master, buffer, sizeof buffer)
                       : 0;

    for (ssize_t i = 0; i < size; i++) {
        *vec_last(&session->seen) = buffer[i];
        if (buffer[i])
            vec_push(&session->seen, '\0');
    }
}

static void expect(struct session *session, const char *text)
{
    for (uint64_t until_ns = monotonic_ns() + PATIENCE_NS; !strstr(session->seen.items, text);) {
        require(monotonic_ns() < until_ns, "'%s' never came", text);
        take_output(session);
    }
}

static void type(struct session *session, const char *keys)
{
    session->seen.count = 0;
    vec_resize(&session->seen, 1);
    assert_int_equal(write(session->master, keys, strlen(keys)), strlen(keys));
}

static int wait_for_end(struct session *session)
{
    int status = 0;

    for (uint64_t until_ns = monotonic_ns() + PATIENCE_NS;
         waitpid(session->pid, &status, WNOHANG) == 0;) {
        require(monotonic_ns() < until_ns, "it did not end");
        take_output(session);
    }
    session->pid = 0;
    return status;
}

static void assert_restored(struct session *session)
{
    struct termios now;

    expect(session, LEAVES_SCREEN);
    assert_int_equal(tcgetattr(session->master, &now), 0);
    assert_int_equal(now.c_lflag, session->before.c_lflag);
    assert_int_equal(now.c_iflag, session->before.c_iflag);
    assert_int_equal(now.c_oflag, session->before.c_oflag);
}

static void every_ending_restores_the_terminal(void **state)
{
    const int signals[] = {
        0,       SIGINT,  SIGTERM, SIGQUIT, SIGHUP,   SIGABRT, SIGUSR1,
        SIGALRM, SIGXCPU, SIGPIPE, SIGPROF, SIGRTMAX, SIGSYS,  SIGTRAP,
#ifndef PMUTOP_SANITIZED
        SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,
#endif
    };
    struct session *session = *state;

    for (size_t i = 0; i < LENGTH(signals); i++) {
        start(session, WATCH);
        expect(session, "held");
        type(session, signals[i] ? "" : "q");
        kill(session->pid, signals[i]);
        assert_int_equal(wait_for_end(session) & ~WCOREFLAG, i < 5 ? 0 : signals[i]);
        assert_restored(session);
    }
    start(session, WATCH " -n 3");
    assert_int_equal(wait_for_end(session), 0);
    assert_restored(session);
}

static void suspending_restores_it_and_resuming_draws_again(void **state)
{
    struct session *session = *state;

    start(session, "set -m; pmutop -d 0.1 -p $PPID; echo stopped; read line; fg");
    expect(session, "held");
    type(session, "\032");
    expect(session, "stopped");
    assert_restored(session);
    type(session, "\n");
    expect(session, "Threads");
    type(session, "q");
    assert_int_equal(wait_for_end(session), 0);
    assert_restored(session);
}

/* Nothing is read from the terminal meanwhile. */
static void await_end_unread(struct session *session)
{
    siginfo_t info = {0};

    for (uint64_t until_ns = monotonic_ns() + PATIENCE_NS; !info.si_pid; usleep(10000)) {
        require(monotonic_ns() < until_ns, "it did not end");
        waitid(P_PID, (id_t)session->pid, &info, WEXITED | WNOHANG | WNOWAIT);
    }
}

/* As behind a dead ssh: each Ctrl-L draws the whole screen, until there is no room. */
static void fill_terminal(struct session *session)
{
    for (int i = 0; i < 100; i++) {
        type(session, "\f");
        usleep(5000);
    }
}

static void a_signal_ends_it_on_a_terminal_that_takes_nothing(void **state)
{
    static const int signals[] = {SIGTERM, SIGUSR1, SIGABRT};
    struct session *session = *state;

    for (size_t i = 0; i < 2 * LENGTH(signals); i++) {
        start(session, WATCH);
        expect(session, "held");
        type(session, i % 2 ? "\023" : "");
        fill_terminal(session);

        /* The shell would share this open file, and its flags. */
        int process = (int)syscall(SYS_pidfd_open, session->pid, 0);
        int shared = (int)syscall(SYS_pidfd_getfd, process, STDOUT_FILENO, 0);

        kill(session->pid, signals[i / 2]);
        await_end_unread(session);
        if (shared >= 0)
            assert_false(fcntl(shared, F_GETFL) & O_NONBLOCK);
        close(shared);
        close(process);
        assert_restored(session);
    }
}

static void a_suspended_job_can_be_killed(void **state)
{
    struct session *session = *state;

    start(session, "set -m; pmutop -d 0.1 -p $PPID; jobs -p >job; kill $(cat job); "
                   "kill -CONT $(cat job); "
                   "while grep -qs '^State:.[^Z]' /proc/$(cat job)/status; do sleep 0.1; done; "
                   "echo it is gone");
    expect(session, "held");
    type(session, "\032");
    expect(session, "it is gone");
    assert_restored(session);
}

static void a_command_in_batch_has_the_terminal(void **state)
{
    struct session *session = *state;

    start(session, "set -m; pmutop -o out -- sh -c 'trap \"exit 5\" INT; echo $$ >pid; echo ready; "
                   "while :; do read line && echo got $line; done'; "
                   "until grep -q '^State:.T' /proc/$(cat pid)/status; do sleep 0.1; done; "
                   "echo both stopped; fg; echo status $?");
    expect(session, "ready");
    type(session, "one\n");
    expect(session, "got one");
    type(session, "\032");
    expect(session, "both stopped");
    type(session, "two\n");
    expect(session, "got two");
    type(session, "\003");
    expect(session, "status 5");
}

static void only_the_tail_of_a_commands_output_is_kept(void **state)
{
    struct session *session = *state;

    /* With a limit on the size of files, to show that none holds it. */
    start(session, "ulimit -f 1000; exec pmutop -d 0.1 -- sh -c "
                   "'yes a line of output | head -c 50000000 && echo the very end'");
    expect(session, "has exited");
    type(session, "q");
    expect(session, "the very end");
    assert_contains(session->seen.items, "first 49737869 bytes of output were not kept");
    assert_in_range(session->seen.count, 256 << 10, 400 << 10);
    assert_int_equal(wait_for_end(session), 0);
}

static void keys_and_options_say_what_they_did(void **state)
{
    struct session *session = *state;

    start(session, "DEBUGINFOD_URLS= exec pmutop replay $SOURCE/tests/fixtures/version1.pmutop");
    expect(session, "Threads");
    type(session, "D");
    expect(session, "DEBUGINFOD_URLS");
    type(session, "w\025x.html\n");
    expect(session, "(format: recording)");
    start(session, "DEBUGINFOD_URLS=file://$PWD exec pmutop replay x.html");
    expect(session, "Threads");
    type(session, "D");
    expect(session, "Downloading");
    start(session, WATCH " --software --screen topdown");
    expect(session, "'topdown' has no columns");
    need_perf();
    start(session, "exec pmutop -d 0.1 --frames python -- spin 30");
    expect(session, "No Python frames");
    type(session, "q");
    assert_int_equal(WEXITSTATUS(wait_for_end(session)), 128 + SIGTERM);
}

static void it_ends_when_the_terminal_goes(void **state)
{
    struct session *session = *state;

    for (int ignores = 0; ignores < 2; ignores++) {
        start(session, ignores ? "trap '' HUP; " WATCH : WATCH);
        expect(session, "held");
        close(session->master);
        session->master = -1;
        assert_int_equal(wait_for_end(session), 0);
    }
}

static void resize(struct session *session, unsigned short width, unsigned short height)
{
    assert_int_equal(
        ioctl(session->master, TIOCSWINSZ, &(struct winsize){.ws_row = height, .ws_col = width}),
        0);
}

static void every_view_survives_every_size(void **state)
{
    static const unsigned short sizes[][2] = {{1, 1}, {38, 10}, {500, 200}, {80, 24}};
    struct session *session = *state;

    start(session, "exec pmutop -d 0.1 -- spin 30");
    expect(session, "held");
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        resize(session, sizes[i][0], sizes[i][1]);
        for (const char *key = "134562"; *key; key++) {
            type(session, (char[]){*key, 0});
            take_output(session);
        }
    }
    type(session, "");
    resize(session, 100, 30);
    expect(session, "THREAD");
    type(session, "q");
    wait_for_end(session);
    assert_restored(session);
}

static void clicks_work_and_unknown_sequences_do_nothing(void **state)
{
    struct session *session = *state;

    need_perf();
    start(session, "exec pmutop -d 0.1 -- spin 30");
    expect(session, "middle");
    type(session, "\033[99;9q\033[<0;40;5M\033[<0;40;5m");
    expect(session, "INNERMOST");
    assert_lacks(session->seen.items, "paused");
}

static bool is_ascii(const char *text)
{
    while (*text && !(*text & 0x80))
        text++;
    return !*text;
}

static void glyphs_and_colours_follow_the_environment(void **state)
{
    static const struct {
        const char *command;
        bool is_ascii;
        bool has_color;
    } cases[] = {
        {WATCH, false, true},
        {"unset LC_ALL LANG; LC_CTYPE=C.UTF-8 " WATCH, false, true},
        {"LC_ALL=C " WATCH, true, true},
        {"LC_ALL=xx_YY.UTF-8 " WATCH, true, true},
        {"TERM=vt100 " WATCH, true, false},
        {"NO_COLOR=1 " WATCH, false, false},
    };
    struct session *session = *state;

    for (size_t i = 0; i < LENGTH(cases); i++) {
        start(session, cases[i].command);
        expect(session, "held");
        assert_int_equal(is_ascii(session->seen.items), cases[i].is_ascii);
        assert_int_equal(strstr(session->seen.items, "38;5;") != NULL, cases[i].has_color);
    }
    start(session, "TERM=dumb " WATCH);
    expect(session, "cannot draw on terminal type 'dumb'");
    assert_int_equal(WEXITSTATUS(wait_for_end(session)), 1);
}

static void keys_work_while_a_recording_is_piped_in(void **state)
{
    struct session *session = *state;

    need_perf();
    start(session, "pmutop record -d 0.1 -o - -- spin 0.3 | pmutop replay -");
    expect(session, "recording");
    type(session, "4");
    expect(session, "CALLCHAIN");
    type(session, "q");
    assert_int_equal(wait_for_end(session), 0);
}

static void control_bytes_in_a_name_stay_text(void **state)
{
    struct session *session = *state;

    start(session, "name=$(printf 'a\\033[35m\\r\\n\\233z'); cp bin/spin \"$name\"; exec pmutop -d "
                   "0.1 -- \"./$name\" 5");
    expect(session, "a?[35m???z");
    type(session, "c3i");
    expect(session, "Details");
    type(session, "qq");
    wait_for_end(session);
    start(session, "exec pmutop -d 0.1 -n 5 -- ./a?\\[35m* 5");
    expect(session, LEAVES_SCREEN);
    assert_contains(session->seen.items, "a?[35m???z");
    assert_lacks(session->seen.items, "\033[35m");
}

#define session_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

TEST_MAIN(session_test(every_ending_restores_the_terminal),
          session_test(suspending_restores_it_and_resuming_draws_again),
          session_test(a_signal_ends_it_on_a_terminal_that_takes_nothing),
          session_test(a_suspended_job_can_be_killed),
          session_test(a_command_in_batch_has_the_terminal),
          session_test(only_the_tail_of_a_commands_output_is_kept),
          session_test(keys_and_options_say_what_they_did),
          session_test(it_ends_when_the_terminal_goes),
          session_test(every_view_survives_every_size),
          session_test(clicks_work_and_unknown_sequences_do_nothing),
          session_test(glyphs_and_colours_follow_the_environment),
          session_test(keys_work_while_a_recording_is_piped_in),
          session_test(control_bytes_in_a_name_stay_text))
