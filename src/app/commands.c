#include "app/commands.h"

const struct command commands[] = {
    {
        .name = "",
        .usage = "[OPTIONS] [-- COMMAND...]",
        .help = "watch the machine, or a target, live",
        .kind = FOR_LIVE,
        .run = run_live,
    },
    {
        .name = "record",
        .usage = "-o FILE|- [OPTIONS] [-- COMMAND...]",
        .help = "write a recording, without a screen",
        .kind = FOR_RECORD,
        .run = run_record,
    },
    {
        .name = "replay",
        .usage = "FILE|- [OPTIONS]",
        .help = "show a recording or a perf.data file",
        .kind = FOR_REPLAY,
        .least_operands = 1,
        .most_operands = 1,
        .run = run_replay,
    },
    {
        .name = "diff",
        .usage = "OLD NEW [--format text|json]",
        .help = "compare the callchains of two files",
        .kind = FOR_DIFF,
        .least_operands = 2,
        .most_operands = 2,
        .run = run_diff,
    },
    {
        .name = "list",
        .usage = "[PATTERN]",
        .help = "events, presets and screens, and which work here",
        .kind = FOR_REPORT,
        .most_operands = 1,
        .run = run_list,
    },
    {
        .name = "info",
        .usage = "",
        .help = "CPUs, caches, TLBs, NUMA nodes and PMUs",
        .kind = FOR_REPORT,
        .run = run_info,
    },
    {
        .name = "doctor",
        .usage = "",
        .help = "what works here, what does not, and the fix",
        .kind = FOR_REPORT,
        .run = run_doctor,
    },
    {0},
};
