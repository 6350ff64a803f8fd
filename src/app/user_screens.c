#include "app/user_screens.h"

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
