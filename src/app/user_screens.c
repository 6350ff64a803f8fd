#include "app/user_screens.h"

#include "collect/events/events.h"
#include "collect/events/names.h"
#include "os/file.h"

#include <dirent.h>
#include <fnmatch.h>
#include <sys/stat.h>

/* NULL if there is no home. */
static char *config_folder(void)
{
    const char *config = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");

    if (config && *config == '/')
        return xasprintf("%s/pmutop", config);
    return home ? xasprintf("%s/.config/pmutop", home) : NULL;
}

static int is_screen_file(const struct dirent *entry)
{
    return fnmatch("*.ini", entry->d_name, FNM_PERIOD | FNM_CASEFOLD) == 0;
}

static int load_file(struct screens *screens, const char *path, struct error *error)
{
    struct stat status;

    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, "%s is not a regular file; move it away", path);

    /* One byte past the limit, so that screens_add() sees a file that is too long. */
    char *text = xmalloc(SCREEN_FILE_LIMIT + 2);
    ssize_t size = file_read(text, SCREEN_FILE_LIMIT + 2, "%s", path);
    int result = size < 0 ? error_set(error, "cannot read %s: %s", path, strerror((int)-size))
                          : screens_add(screens, path, text, (size_t)size, error);

    free(text);
    return result;
}

int load_screens(struct options *options, struct error *error)
{
    char *folder = config_folder();
    struct dirent **entries = NULL;
    int count = folder ? scandir(folder, &entries, is_screen_file, alphasort) : 0;
    int result = 0;

    screens_init(&options->screens);
    options->ui.screens = &options->screens;
    for (int i = 0; i < count; i++) {
        char *path = xasprintf("%s/%s", folder, entries[i]->d_name);

        if (result == 0)
            result = load_file(&options->screens, path, error);
        free(path);
        free(entries[i]);
    }
    free(entries);
    free(folder);
    return result;
}

static bool shows(const struct counter_screen *screen, const struct metric *metric)
{
    vec_each (shown, &screen->metrics)
        if (*shown == metric)
            return true;
    return false;
}

static int check_event(const struct metric *metric, const char *name, struct error *error)
{
    struct event_list list;
    struct error cause;
    int status = events_parse(&list, name, &cause);

    event_list_fini(&list);
    if (status == 0 || !cause.is_usage)
        return 0;
    return error_set(error, "%s: %.800s", metric->origin, cause.text);
}

int screens_check_events(const struct screens *screens, const struct counter_screen *chosen,
                         struct error *error)
{
    vec_each (metric, &screens->metrics) {
        if (!(*metric)->origin)
            continue;
        vec_each (name, &(*metric)->formula.names)
            if (!metric_name_is_variable(*name) &&
                ((chosen && shows(chosen, *metric)) || event_name_is_near_portable(*name)) &&
                check_event(*metric, *name, error))
                return -1;
    }
    return 0;
}
