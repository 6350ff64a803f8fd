#include "support/pythons.h"

#include "support/shell.h"
#include "support/test.h"

#include <stdio.h>
#include <string.h>

void each_python(int oldest, void (*check)(const char *python))
{
    const char *others = getenv("PMUTOP_TEST_PYTHONS");
    static char list[4096];
    char *rest = list;
    int count = 0;

    snprintf(list, sizeof list, "/usr/bin/python3:%s", others ? others : "");
    for (const char *python; (python = strsep(&rest, ":"));) {
        if (*python &&
            !shell("%s -c 'import sys; sys.exit(sys.version_info < (3, %d))'", python, oldest)
                 .status) {
            print_message("with %s\n", python);
            check(python);
            count++;
        }
    }
    if (!count)
        skip_because("no Python 3.%d or later in PMUTOP_TEST_PYTHONS", oldest);
}
