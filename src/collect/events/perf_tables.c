#include "collect/events/perf_tables.h"

#include "collect/host/pmu.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAME_INDENT 2

struct table_event {
    char *name;
    char *pmu;
    char *terms;
};

static struct {
    bool was_tried;
    VEC(struct table_event) events;
} tables;

/* A table's period is only a suggestion, and would override -F. */
static void drop_period(char *terms)
{
    char *period = strstr(terms, ",period=");

    if (period) {
        const char *rest = strchrnul(period + 1, ',');

        memmove(period, rest, strlen(rest) + 1);
    }
}

/* A name, its description in brackets over deeper lines, and then "PMU/TERMS/". */
void perf_tables_read(FILE *listing)
{
    char name[128] = "";
    char *line = NULL;
    size_t size = 0;

    vec_each (event, &tables.events) {
        free(event->name);
        free(event->pmu);
        free(event->terms);
    }
    tables.events.count = 0;
    tables.was_tried = true;
    while (getline(&line, &size, listing) > 0) {
        char pmu[64];
        char terms[256];
        int end = 0;

        if (strspn(line, " ") <= NAME_INDENT) {
            if (sscanf(line, " %127[A-Za-z0-9_.-]", name) != 1)
                *name = '\0';
        } else if (*name && sscanf(line, " %63[a-z0-9_]/%255[^/ ]/ %n", pmu, terms, &end) == 2 &&
                   end && !line[end] && strchr(terms, '=')) {
            drop_period(terms);
            /* Newer versions have this name for a lone core PMU. */
            vec_push(&tables.events,
                     (struct table_event){xstrdup(name),
                                          xstrdup(strcmp(pmu, "default_core") ? pmu : "cpu"),
                                          xstrdup(terms)});
        }
    }
    free(line);
}

/* Its pid, or 0. */
static pid_t start_perf(int output_fd)
{
    char words[][16] = {"perf", "list", "--details", "--deprecated", "pmu"};
    char *command[] = {words[0], words[1], words[2], words[3], words[4], NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    pid_t pid;

    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_RESETIDS);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (posix_spawnp(&pid, *command, &actions, &attributes, command, environ))
        pid = 0;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return pid;
}

static void load(void)
{
    int ends[2];

    if (tables.was_tried || pipe2(ends, O_CLOEXEC) < 0)
        return;

    pid_t pid = start_perf(ends[1]);
    FILE *listing = must(fdopen(ends[0], "r"));

    close(ends[1]);
    perf_tables_read(listing);
    fclose(listing);
    if (pid)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

const char *perf_tables_find(const char *pmu, const char *name)
{
    load();
    vec_each (event, &tables.events)
        if (strcasecmp(event->name, name) == 0 && strcmp(event->pmu, pmu) == 0)
            return event->terms;
    return NULL;
}

void perf_tables_list_names(struct event_names *names)
{
    const char *last = "";
    struct pmu pmu;

    load();
    vec_each (event, &tables.events) {
        /* A name without a dot or an underscore is one that the PMU lists itself. */
        if (strcmp(event->name, last) == 0 || !strpbrk(event->name, "._") ||
            !pmu_find(&pmu, event->pmu) || pmu.kind != PMU_CORE)
            continue;
        event_names_add(names, EVENT_OF_PERF, xstrdup(event->name), event->terms);
        last = event->name;
    }
}
