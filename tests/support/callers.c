#include "support/callers.h"

#include "support/shell.h"
#include "support/test.h"

const char *folded_run(const char *options, const char *command)
{
    need_perf();
    return shell_ok("pmutop -F 999 %s --format folded -- %s", options, command);
}

void check_under(const char *folded, const char *leaf, const char *path, double percent)
{
    double under = 100 * folded_weight(folded, path) / folded_weight(folded, leaf);

    require(folded_percent(folded, leaf) > 10 && under >= percent,
            "%.1f%% of '%s' is under '%s' in:\n%.3000s", under, leaf, path, folded);
}

void check_whole(const char *folded, double percent)
{
    double whole = 100 - folded_percent(folded, "[truncated]") - folded_percent(folded, "[joined]");

    require(folded_weight(folded, "") > 0 && whole >= percent, "%.2f%% are whole in:\n%.3000s",
            whole, folded);
}
