#include "app/options.h"

#include "base/clock.h"
#include "base/text.h"
#include "collect/dso/debuginfod.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>

#define STACK_BYTES_LIMIT 65528 /* the kernel's */
#define SHORTEST_INTERVAL_S 0.01
#define LONGEST_INTERVAL_S 86400.0
#define LONGEST_FILE_S 1e9

static bool is_number(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
    char *end;

    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno && *number >= least && *number <= most;
}

static int set_count(uint64_t *count, const char *option, const char *value, struct error *error)
{
    return is_number(value, 1, INT64_MAX, count)
               ? 0
               : error_usage(error, "%s needs a whole number above 0, not '%s'", option, value);
}

static int add_ids(struct pid_list *list, const char *option, const char *value,
                   struct error *error)
{
    char *copy = xstrdup(value);
    int result = 0;
    uint64_t id;

    for (char *rest = copy, *word; !result && (word = strsep(&rest, ","));) {
        if (is_number(word, 1, INT_MAX, &id))
            vec_push(&list->ids, (pid_t)id);
        else
            result =
                error_usage(error, "%s needs ids separated by commas, such as 812,815, not '%s'",
                            option, value);
    }
    free(copy);
    return result;
}

static int set_pids(struct options *options, const char *value, struct error *error)
{
    return add_ids(&options->collect.target.pids, "-p", value, error);
}

static int set_tids(struct options *options, const char *value, struct error *error)
{
    return add_ids(&options->collect.target.tids, "-t", value, error);
}

static int set_cpus(struct options *options, const char *value, struct error *error)
{
    options->collect.target.has_cpus = true;
    return cpu_set_parse(&options->collect.target.cpus, value)
               ? 0
               : error_usage(error, "-C needs CPU numbers below %d, such as 0,2-3, not '%s'",
                             CPU_LIMIT, value);
}

static int set_user(struct options *options, const char *value, struct error *error)
{
    const struct passwd *user = getpwnam(value);
    uint64_t uid = user ? user->pw_uid : 0;

    if (!user && !is_number(value, 0, UINT32_MAX - 1, &uid))
        return error_usage(error, "there is no user '%s'; -u takes a login name or a uid", value);
    options->collect.target.has_uid = true;
    options->collect.target.uid = (uid_t)uid;
    return 0;
}

static int set_events(struct options *options, const char *value, struct error *error)
{
    char *joined = options->events ? xasprintf("%s,%s", options->events, value) : xstrdup(value);

    free(options->events);
    options->collect.events = options->ui.events = options->events = joined;
    options->collect.needs_perf = true;
    return *value ? 0 : error_usage(error, "-e needs an event; 'pmutop list' shows them");
}

static int set_frequency(struct options *options, const char *value, struct error *error)
{
    return set_count(&options->collect.frequency_hz, "-F", value, error);
}

static int set_period(struct options *options, const char *value, struct error *error)
{
    return set_count(&options->collect.period, "-c", value, error);
}

static int set_limit(struct options *options, const char *value, struct error *error)
{
    return set_count(&options->ui.interval_limit, "-n", value, error);
}

static int set_call_graph(struct options *options, const char *value, struct error *error)
{
    static const char *const names[] = {
        [CALL_GRAPH_AUTO] = "auto",
        [CALL_GRAPH_FP] = "fp",
        [CALL_GRAPH_DWARF] = "dwarf",
        [CALL_GRAPH_NONE] = "none",
    };
    static const char sized[] = "dwarf,";
    uint64_t size = 0;
    bool is_sized = text_starts_with(value, sized);

    if (is_sized && !is_number(value + strlen(sized), 8, STACK_BYTES_LIMIT, &size))
        return error_usage(error, "--call-graph %s: the size must be 8 to %d bytes", value,
                           STACK_BYTES_LIMIT);
    for (enum call_graph mode = 0; mode < LENGTH(names); mode++) {
        if (strcmp(is_sized ? "dwarf" : value, names[mode]) == 0) {
            options->collect.call_graph = mode;
            options->collect.stack_bytes = (uint32_t)(size + 7) / 8 * 8;
            options->collect.needs_perf |= mode != CALL_GRAPH_NONE;
            return 0;
        }
    }
    return error_usage(error, "--call-graph takes auto, fp, dwarf[,SIZE] or none, not '%s'", value);
}

static int set_frames(struct options *options, const char *value, struct error *error)
{
    options->has_frames = true;
    if (strcmp(value, "python") == 0)
        options->ui.focus.frames = FRAMES_PYTHON;
    else if (strcmp(value, "native") == 0)
        options->ui.focus.frames = FRAMES_NATIVE;
    else
        return error_usage(error, "--frames takes native or python, not '%s'", value);
    return 0;
}

static int set_seconds(uint64_t *ns, const char *option, double least, double most,
                       const char *value, struct error *error)
{
    char *end;
    double seconds = strtod(value, &end);

    if (end == value || *end || !(seconds >= least && seconds <= most))
        return error_usage(error, "%s needs seconds from %g to %.0f, such as 0.5, not '%s'", option,
                           least, most, value);
    *ns = (uint64_t)(seconds * (double)NS_PER_S + 0.5);
    return 0;
}

static int set_interval(struct options *options, const char *value, struct error *error)
{
    options->has_interval = true;
    return set_seconds(&options->collect.interval_ns, "-d", SHORTEST_INTERVAL_S, LONGEST_INTERVAL_S,
                       value, error);
}

static int set_from(struct options *options, const char *value, struct error *error)
{
    return set_seconds(&options->from_ns, "--from", 0, LONGEST_FILE_S, value, error);
}

static int set_to(struct options *options, const char *value, struct error *error)
{
    return set_seconds(&options->to_ns, "--to", SHORTEST_INTERVAL_S, LONGEST_FILE_S, value, error);
}

/* Defines the setter of an option that cannot be wrong. */
#define SETTER(name, effect)                                                         \
    static int name(struct options *options, const char *value, struct error *error) \
    {                                                                                \
        (void)value;                                                                 \
        (void)error;                                                                 \
        options->effect;                                                             \
        return 0;                                                                    \
    }

SETTER(set_cgroup, collect.target.cgroup = value)
SETTER(set_all, collect.target.is_all = true)
SETTER(set_stacks, collect.needs_perf = true)
SETTER(set_off_cpu, ui.focus.weighting = WEIGH_OFF_CPU)
SETTER(set_wall, ui.focus.weighting = WEIGH_WALL)
SETTER(set_branches, ui.focus.weighting = WEIGH_BRANCHES)
SETTER(set_mispredicts, ui.focus.weighting = WEIGH_MISPREDICTS)
SETTER(set_branch_filter, collect.branch_filter = value)
SETTER(set_software, collect.is_software_only = true)
SETTER(set_debuginfod, ui.request.downloads_debug_files = true)
SETTER(set_args, ui.writes_args = true)
SETTER(set_batch, is_batch = true)
SETTER(set_format, ui.format = value)
SETTER(set_output, ui.output = value)
SETTER(set_sort, ui.sort = value)
SETTER(set_screen, ui.screen = value)
SETTER(set_help, wants_help = true)
SETTER(set_version, wants_version = true)

#define COLLECTING (FOR_LIVE | FOR_RECORD)
#define SHOWING (FOR_LIVE | FOR_REPLAY)
#define WEIGHING (COLLECTING | FOR_REPLAY | FOR_DIFF)
#define ALL (WEIGHING | FOR_REPORT)

const struct option_row option_rows[] = {
    {'p', "pid", "PID,...", NULL, "watch these processes and their children", COLLECTING, set_pids},
    {'t', "tid", "TID,...", NULL, "watch these threads", COLLECTING, set_tids},
    {'C', "cpu", "CPUS", NULL, "watch these CPUs, such as 0,2-3", COLLECTING | FOR_REPLAY,
     set_cpus},
    {'u', "user", "USER", NULL, "watch this user's processes", COLLECTING, set_user},
    {'G', "cgroup", "CGROUP", NULL, "watch this cgroup and those under it", COLLECTING, set_cgroup},
    {'a', "all-cpus", NULL, NULL, "watch the whole machine, even with a command", COLLECTING,
     set_all},
    {'e', "event", "EVENT,...", NULL, "count these events, and sample the first", WEIGHING,
     set_events},
    {'F', "freq", "HZ", NULL, "samples a second on each busy CPU", COLLECTING, set_frequency},
    {'c', "count", "PERIOD", NULL, "one sample every so many events", COLLECTING, set_period},
    {0, "call-graph", "MODE", "auto fp dwarf none", "auto (default), fp, dwarf[,SIZE] or none",
     COLLECTING, set_call_graph},
    {'g', "stacks", NULL, NULL, "fail if there can be no stacks", COLLECTING, set_stacks},
    {0, "off-cpu", NULL, NULL, "weight stacks by time off the CPU", WEIGHING, set_off_cpu},
    {0, "wall", NULL, NULL, "weight stacks by time on and off the CPU", WEIGHING, set_wall},
    {0, "frames", "KIND", "native python", "native or python stacks", WEIGHING, set_frames},
    {'j', "branch-filter", "FILTER", "any any_call any_ret ind_call cond u k",
     "take branch records, as perf record does", COLLECTING, set_branch_filter},
    {0, "branches", NULL, NULL, "show streams of taken branches as the stacks", SHOWING | FOR_DIFF,
     set_branches},
    {0, "mispredicts", NULL, NULL, "show mispredicted branches as the stacks", SHOWING | FOR_DIFF,
     set_mispredicts},
    {0, "software", NULL, NULL, "leave the hardware counters alone", COLLECTING, set_software},
    {0, "debuginfod", NULL, NULL, "download missing debug files from DEBUGINFOD_URLS", WEIGHING,
     set_debuginfod},
    {0, "args", NULL, NULL, "write out command lines, which may hold secrets",
     COLLECTING | FOR_REPLAY, set_args},
    {'d', "delay", "SECONDS", NULL, "the length of an interval (default 1)",
     COLLECTING | FOR_REPLAY, set_interval},
    {'n', "iterations", "COUNT", NULL, "end after so many intervals", COLLECTING | FOR_REPLAY,
     set_limit},
    {0, "from", "SECONDS", NULL, "skip so much of the file's start", FOR_REPLAY | FOR_DIFF,
     set_from},
    {0, "to", "SECONDS", NULL, "stop so long after the file's start", FOR_REPLAY | FOR_DIFF,
     set_to},
    {'b', "batch", NULL, NULL, "no screen; implied when output is not a terminal", SHOWING,
     set_batch},
    {0, "format", "FORMAT", "text json csv folded pprof svg openmetrics",
     "text, json, csv, folded, pprof, svg or openmetrics", SHOWING | FOR_DIFF, set_format},
    {'o', "output", "FILE", NULL, "write there, in the extension's format; - is stdout",
     COLLECTING | FOR_REPLAY, set_output},
    {'s', "sort", "KEY", NULL, "the column to sort threads by", SHOWING, set_sort},
    {0, "screen", "NAME", NULL, "the set of counter columns; see 'pmutop list'",
     COLLECTING | FOR_REPLAY, set_screen},
    {'h', "help", NULL, NULL, "show this help", ALL, set_help},
    {'V', "version", NULL, NULL, "show the version", ALL, set_version},
    {0},
};

#define ROW_COUNT (LENGTH(option_rows) - 1)
#define FIRST_LONG_CODE 256

static int code_of(size_t row)
{
    return option_rows[row].letter ? option_rows[row].letter : FIRST_LONG_CODE + (int)row;
}

static int apply(struct options *options, unsigned command, int code, char **argv,
                 struct error *error)
{
    if (code == 1) {
        vec_push(&options->operands, optarg);
        return 0;
    }
    if (code == ':')
        return error_usage(error, "%s needs a value", argv[optind - 1]);
    for (size_t row = 0; row < ROW_COUNT; row++) {
        if (code_of(row) != code)
            continue;
        if (!(option_rows[row].commands & command))
            return error_usage(error, "--%s does not go with '%s'", option_rows[row].name, argv[0]);
        return option_rows[row].set(options, optarg, error);
    }
    if (optopt > 0 && optopt < FIRST_LONG_CODE && !text_starts_with(argv[optind - 1], "--"))
        return error_usage(error, "unknown option -%c", optopt);
    return error_usage(error, "unknown option %s", argv[optind - 1]);
}

static int check_together(const struct options *options, struct error *error)
{
    const struct collect_config *collect = &options->collect;
    const struct target *target = &collect->target;

    if (collect->frequency_hz && collect->period)
        return error_usage(error, "-F and -c both set the sampling rate; give one");
    if (options->to_ns && options->to_ns <= options->from_ns)
        return error_usage(error, "--to must be later than --from");
    if (target->is_all &&
        (target->pids.ids.count || target->tids.ids.count || target->has_uid || target->cgroup))
        return error_usage(error, "-a watches everything, so it does not go with -p, -t, -u or -G");
    if (options->ui.request.downloads_debug_files && !debuginfod_is_configured())
        return error_set(error, "--debuginfod has no server to ask; set DEBUGINFOD_URLS");
    return 0;
}

int options_parse(struct options *options, unsigned command, int argc, char **argv,
                  struct error *error)
{
    struct option longs[ROW_COUNT + 1] = {0};
    char letters[2 * ROW_COUNT + 3] = "-:";
    char *end = letters + strlen(letters);

    *options = (struct options){.collect.interval_ns = NS_PER_S, .ui.quit_fd = -1};
    for (size_t i = 0; i < ROW_COUNT; i++) {
        const struct option_row *row = &option_rows[i];

        longs[i] = (struct option){row->name, row->value != NULL, NULL, code_of(i)};
        if (row->letter)
            *end++ = row->letter;
        if (row->letter && row->value)
            *end++ = ':';
    }
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;)
        if (apply(options, command, code, argv, error) < 0)
            return -1;
    if (optind < argc && (command & COLLECTING))
        options->command = argv + optind;
    else
        while (optind < argc)
            vec_push(&options->operands, argv[optind++]);
    return check_together(options, error);
}

void options_fini(struct options *options)
{
    vec_free(&options->collect.target.pids.ids);
    vec_free(&options->collect.target.tids.ids);
    vec_free(&options->operands);
    free(options->events);
    screens_fini(&options->screens);
}
