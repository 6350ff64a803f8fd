/*
 * Random mixes of work and trouble, in each mode, against getrusage.
 * PMUTOP_TEST_SEEDS=FIRST-LAST chooses the seeds.
 */
#include "base/hash.h"
#include "base/map.h"
#include "support/figures.h"
#include "support/test.h"

#include <math.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define SECONDS 2.0
#define EXACT_TOLERANCE 0.03
#define TOTAL_TOLERANCE 0.05

enum target_kind {
    TARGET_COMMAND,
    TARGET_PID,
    TARGET_CROWD, /* with privilege, too many threads for events of their own */
    TARGET_MACHINE,
    TARGET_WITHOUT_PERF,
    TARGET_KIND_COUNT,
};

struct scenario {
    unsigned seed;
    enum target_kind target;
    bool is_nobody;
    bool has_storm;
    bool has_neighbour;
    bool has_pause;
};

enum quantity {
    CPU_SECONDS,
    FAULTS,
    SWITCHES,
    QUANTITY_COUNT,
};

static const struct {
    const char *name;
    double exit_path; /* what a task may use after its own last getrusage */
    double edges;     /* what lies at the start and the end, or under /proc's resolution */
} quantities[] = {
    [CPU_SECONDS] = {"CPU seconds", 0.0003, 0.01},
    [FAULTS] = {"faults", 8, 150},
    [SWITCHES] = {"switches", 2, 20},
};

struct usage {
    double of[QUANTITY_COUNT];
};

/* What a run's intervals say, and what the workload does. */
struct comparison {
    struct usage seen;
    struct usage truth;
    struct usage seen_exact; /* of the tasks whose whole life lies in exact intervals, unmarked */
    struct usage truth_exact;
    double exact_tasks;
    double unattributed_seconds;
    double all_seconds; /* in the target, which may hold more than the workload */
    size_t intervals;
    size_t exact_intervals;
};

static struct scenario scenario_of(unsigned seed)
{
    uint64_t dice = hash_mix(seed);
    bool is_disturbed = seed / (2 * TARGET_KIND_COUNT) % 3 != 0;
    uint64_t troubles = is_disturbed ? 1 + dice % 7 : 0;

    return (struct scenario){
        .seed = seed,
        .target = seed / 2 % TARGET_KIND_COUNT,
        .is_nobody = seed % 2,
        .has_storm = troubles & 1,
        .has_neighbour = troubles & 2,
        .has_pause = troubles & 4,
    };
}

static void await_text(const char *path, const char *text)
{
    shell_ok("for i in $(seq 1200); do grep -qs '%s' %s && exit; sleep 0.05; done; false", text,
             path);
}

static void play(struct scenario scenario)
{
    const char *user = scenario.is_nobody ? AS_NOBODY : "";
    const char *wrapper = scenario.target == TARGET_WITHOUT_PERF ? "refuse 1 " : "";
    char *load =
        xasprintf("medley %u %f %s %s", scenario.seed, SECONDS, scenario.has_storm ? "storm" : "",
                  scenario.target == TARGET_CROWD ? "crowd" : "");
    pid_t neighbour = 0;
    pid_t medley = 0;
    char *target;

    shell_ok("rm -f truth intervals; ln -sf medley bin/neighbour");
    if (scenario.target == TARGET_COMMAND) {
        target = xasprintf("-- %s 2>truth", load);
    } else {
        medley = spawn("%s%s gate >truth", user, load);
        await_text("truth", "^ready");
        target = scenario.target == TARGET_MACHINE ? xstrdup("2>/dev/null")
                                                   : xasprintf("-p %d 2>/dev/null", medley);
    }

    pid_t pmutop = spawn("%s%spmutop --format json -d 0.25 >intervals %s", user, wrapper, target);

    await_text("intervals", "health");
    if (medley)
        kill(medley, SIGUSR1);
    /* It runs as another user, so that it stays outside a target of all our processes. */
    if (scenario.has_neighbour)
        neighbour = spawn("setpriv --reuid=65533 neighbour %u %f storm >/dev/null",
                          scenario.seed + 1, SECONDS);
    if (scenario.has_pause) {
        usleep((useconds_t)(hash_mix(scenario.seed + 1) % 600000));
        kill(pmutop, SIGSTOP);
        usleep((useconds_t)(300000 + hash_mix(scenario.seed + 2) % 1500000));
        kill(pmutop, SIGCONT);
    }
    await_text("truth", "^all");
    if (medley)
        kill(pmutop, SIGINT);
    waitid(P_PID, (id_t)pmutop, &(siginfo_t){0}, WEXITED | WNOWAIT);
    spawn_end(pmutop);
    spawn_end(medley);
    spawn_end(neighbour);
    free(load);
    free(target);
}

static void usage_add(struct usage *into, struct usage more)
{
    for (enum quantity i = 0; i < QUANTITY_COUNT; i++)
        into->of[i] += isnan(more.of[i]) ? 0 : more.of[i];
}

static bool is_exact(const json_t *line)
{
    return strcmp(accounting_of(line), "exact") == 0;
}

static bool is_exact_between(const json_t *lines, double begin, double end)
{
    const double margin = 0.02;
    const json_t *line;
    size_t index;

    json_array_foreach (lines, index, line) {
        double line_end = json_at(line, "time");

        if (line_end > begin - margin && line_end - json_at(line, "duration_s") < end + margin &&
            !is_exact(line))
            return false;
    }
    return true;
}

static bool is_marked(const json_t *lines, double tid)
{
    const json_t *line;
    const json_t *thread;
    size_t index;
    size_t row;

    json_array_foreach (lines, index, line)
        json_array_foreach (json_object_get(line, "threads"), row, thread)
            if (json_number_value(json_object_get(thread, "tid")) == tid &&
                json_array_size(json_object_get(thread, "estimated")))
                return true;
    return false;
}

/* Gives the tids of the tasks whose figures must be exact. */
static struct map read_truth(struct comparison *comparison, const json_t *lines)
{
    struct map exact = {0};

    for (const char *line = shell_ok("grep -E '^(task|all) ' truth"); *line;
         line = strchr(line, '\n') + 1) {
        char *next;
        uint64_t tid = strtoull(strchr(line, ' '), &next, 10);
        double begin = strtod(next, &next);
        double end = strtod(next, &next);
        struct usage usage;

        for (enum quantity i = 0; i < QUANTITY_COUNT; i++)
            usage.of[i] = strtod(next, &next);
        if (*line == 'a') {
            comparison->truth = usage;
        } else if (is_exact_between(lines, begin, end) && !is_marked(lines, (double)tid)) {
            usage_add(&comparison->truth_exact, usage);
            map_insert(&exact, tid);
        }
    }
    return exact;
}

static struct comparison compare(struct scenario scenario)
{
    const json_t *lines = json_lines(shell_ok("cat intervals"));
    struct comparison result = {.intervals = json_array_size(lines)};
    struct map exact = read_truth(&result, lines);
    struct map ours = {0};
    const json_t *line;
    const json_t *thread;
    size_t index;
    size_t row;

    /* Other programs of that name may be running. */
    for (const char *at = shell_ok("awk '/^(task|all) /{print $2}' truth"); *at;
         at = strchr(at, '\n') + 1)
        map_insert(&ours, strtoull(at, NULL, 10));
    json_array_foreach (lines, index, line) {
        result.exact_intervals += is_exact(line);
        json_array_foreach (json_object_get(line, "threads"), row, thread) {
            const char *comm = json_string_value(json_object_get(thread, "comm"));
            struct usage usage = {{json_at(thread, "cpu_pct") / 100 * json_at(line, "duration_s"),
                                   json_at(thread, "counters.page-faults"),
                                   json_at(thread, "counters.context-switches")}};

            result.all_seconds += isnan(usage.of[0]) ? 0 : usage.of[0];
            if (strcmp(comm, "[unattributed]") == 0) {
                result.unattributed_seconds += isnan(usage.of[0]) ? 0 : usage.of[0];
                /* On the whole machine they may be anyone's. */
                if (scenario.target == TARGET_MACHINE)
                    usage.of[FAULTS] = usage.of[SWITCHES] = 0;
                usage_add(&result.seen, usage);
                continue;
            }

            double pid = json_at(thread, "pid");
            double parent = json_at(thread, "ppid");
            double tid = json_at(thread, "tid");

            if (pid > 0 && parent > 0 && map_find(&ours, (uint64_t)parent))
                map_insert(&ours, (uint64_t)pid);
            if (scenario.target != TARGET_MACHINE || (pid > 0 && map_find(&ours, (uint64_t)pid)))
                usage_add(&result.seen, usage);
            if (tid > 0 && map_find(&exact, (uint64_t)tid))
                usage_add(&result.seen_exact, usage);
        }
    }
    result.exact_tasks = (double)exact.count;
    map_fini(&exact);
    map_fini(&ours);
    return result;
}

static bool is_within(const char *what, enum quantity i, double seen, double truth,
                      double tolerance, double more)
{
    double slack = tolerance * truth + quantities[i].edges;
    /* A parent may collect its child's switches before or after the last ones. */
    bool holds = seen >= truth - slack - (i == SWITCHES ? more : 0) && seen <= truth + slack + more;

    if (!holds)
        print_error("    %s %s: %g for a true %g\n", what, quantities[i].name, seen, truth);
    return holds;
}

static bool holds(struct scenario scenario, const struct comparison *run)
{
    bool is_all_exact = run->exact_intervals == run->intervals;
    /* What no thread was seen to use on the whole machine may be anyone's. */
    double others = scenario.target == TARGET_MACHINE ? run->unattributed_seconds : 0;
    bool is_right = is_within("total", CPU_SECONDS, run->seen.of[CPU_SECONDS],
                              run->truth.of[CPU_SECONDS], TOTAL_TOLERANCE, others);

    if (scenario.target != TARGET_MACHINE)
        is_right &= is_within("total", FAULTS, run->seen.of[FAULTS], run->truth.of[FAULTS],
                              TOTAL_TOLERANCE, 0);
    for (enum quantity i = 0; i < QUANTITY_COUNT; i++) {
        double exit_paths = run->exact_tasks * quantities[i].exit_path;

        is_right &= is_within("exact tasks'", i, run->seen_exact.of[i], run->truth_exact.of[i],
                              EXACT_TOLERANCE, exit_paths);
        if (is_all_exact)
            is_right &= is_within("exact total", i, run->seen.of[i], run->truth.of[i],
                                  EXACT_TOLERANCE, exit_paths + (i == CPU_SECONDS ? others : 0));
    }
    return is_right;
}

static void figures_agree_with_getrusage(void **state)
{
    static const char *const targets[] = {"command", "pid", "crowd", "machine", "no perf"};
    const char *seeds = getenv("PMUTOP_TEST_SEEDS");
    char *rest;
    unsigned long first = strtoul(seeds ? seeds : "0-19", &rest, 10);
    unsigned long last = *rest ? strtoul(rest + 1, NULL, 10) : first;
    struct comparison calm = {0};
    size_t failures = 0;

    (void)state;
    need_nobody_perf();
    for (unsigned long seed = first; seed <= last; seed++) {
        struct scenario scenario = scenario_of((unsigned)seed);

        play(scenario);

        struct comparison run = compare(scenario);
        const double *seen = run.seen.of;
        const double *truth = run.truth.of;

        print_message("seed %lu: %s, %s%s%s%s: %zu of %zu exact; %.3f s for %.3f, %.3f "
                      "unattributed; %.0f faults for %.0f; %.0f switches for %.0f\n",
                      seed, targets[scenario.target], scenario.is_nobody ? "nobody" : "root",
                      scenario.has_storm ? ", storm" : "",
                      scenario.has_neighbour ? ", neighbour" : "",
                      scenario.has_pause ? ", pause" : "", run.exact_intervals, run.intervals,
                      seen[CPU_SECONDS], truth[CPU_SECONDS], run.unattributed_seconds, seen[FAULTS],
                      truth[FAULTS], seen[SWITCHES], truth[SWITCHES]);
        failures += !holds(scenario, &run);
        /* Any other program can disturb a run on the whole machine. */
        if (scenario.target != TARGET_MACHINE && !scenario.has_storm && !scenario.has_neighbour &&
            !scenario.has_pause && scenario.target != TARGET_WITHOUT_PERF) {
            calm.intervals += run.intervals;
            calm.exact_intervals += run.exact_intervals;
            calm.unattributed_seconds += run.unattributed_seconds;
            calm.all_seconds += run.all_seconds;
        }
    }
    print_message("undisturbed: %zu of %zu intervals exact, %.3f of %.3f s unattributed\n",
                  calm.exact_intervals, calm.intervals, calm.unattributed_seconds,
                  calm.all_seconds);
    assert_int_equal(failures, 0);
    assert_true(100 * calm.exact_intervals >= 95 * calm.intervals);
    assert_true(calm.unattributed_seconds <= 0.02 * calm.all_seconds);
}

TEST_MAIN(cmocka_unit_test(figures_agree_with_getrusage))
