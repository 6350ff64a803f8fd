#include "collect/dso/debuginfod.h"

#include "base/alloc.h"
#include "collect/dso/binary.h"
#include "os/library.h"

#include <pthread.h>

/* The client library brings curl and TLS with it, so it is loaded only for a download. */
static struct {
    void *(*begin)(void);
    void (*end)(void *client);
    int (*find_debuginfo)(void *client, const char *build_id, int size, char **path);
    int (*find_source)(void *client, const char *build_id, int size, const char *name, char **path);
    void (*set_progressfn)(void *client, int (*progress)(void *client, long done, long total));
    void (*set_user_data)(void *client, void *data);
    void *(*get_user_data)(void *client);
} library;

static bool is_loaded;
static atomic_bool may_download;

static void load(void)
{
#define FUNCTION(name) LIBRARY_FUNCTION(library, debuginfod_, name)
    static const struct library_function functions[] = {
        FUNCTION(begin),          FUNCTION(end),           FUNCTION(find_debuginfo),
        FUNCTION(find_source),    FUNCTION(set_user_data), FUNCTION(get_user_data),
        FUNCTION(set_progressfn),
    };

    is_loaded = library_load("libdebuginfod.so.1", functions, LENGTH(functions));
}

bool debuginfod_is_configured(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");

    return urls && urls[0];
}

void debuginfod_allow_downloads(bool is_allowed)
{
    atomic_store(&may_download, is_allowed);
}

const char *debuginfod_advice(void)
{
    if (!debuginfod_is_configured())
        return "set DEBUGINFOD_URLS and give --debuginfod";
    return atomic_load(&may_download) ? NULL : "download it with --debuginfod";
}

static int should_stop(void *client, long done, long total)
{
    (void)done;
    (void)total;
    return atomic_load((atomic_bool *)library.get_user_data(client)) || !atomic_load(&may_download);
}

/* Takes the path, which may be NULL. */
static int open_cached(char *path)
{
    struct stat status;
    int fd = path ? safe_open(&OWN_FS_VIEW, path, LINKS_FOLLOWED, &status) : -1;

    /* An empty file is the library's note of a miss. */
    if (fd < 0 || !status.st_size)
        fd_close(&fd);
    free(path);
    return fd;
}

/* The library has no way to ask its cache alone. The places are those of debuginfod-find(1). */
static int find_in_cache(const char *build_id)
{
    static const struct {
        const char *variable;
        const char *below;
    } caches[] = {
        {"DEBUGINFOD_CACHE_PATH", ""},
        {"HOME", "/.debuginfod_client_cache"},
        {"XDG_CACHE_HOME", "/debuginfod_client"},
        {"HOME", "/.cache/debuginfod_client"},
    };
    int fd = -1;

    for (size_t i = 0; fd < 0 && i < LENGTH(caches); i++) {
        const char *top = secure_getenv(caches[i].variable);

        if (top)
            fd = open_cached(xasprintf("%s%s/%s/debuginfo", top, caches[i].below, build_id));
    }
    return fd;
}

static int download(const char *build_id, const char *source_path, atomic_bool *is_cancelled)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    char *path = NULL;

    pthread_once(&once, load);

    void *client = is_loaded ? library.begin() : NULL;

    if (!client)
        return -1;
    library.set_user_data(client, is_cancelled);
    library.set_progressfn(client, should_stop);

    int fd = source_path ? library.find_source(client, build_id, 0, source_path, &path)
                         : library.find_debuginfo(client, build_id, 0, &path);

    library.end(client);
    /* The cache may be on a server, so the descriptor is not one to keep. */
    fd_close(&fd);
    return open_cached(path);
}

int debuginfod_fetch(const char *build_id, const char *source_path, atomic_bool *is_cancelled)
{
    if (!build_id)
        return -1;

    int fd = source_path ? -1 : find_in_cache(build_id);

    if (fd < 0 && debuginfod_is_configured() && atomic_load(&may_download))
        fd = download(build_id, source_path, is_cancelled);
    if (!source_path && !file_has_build_id(fd, build_id))
        fd_close(&fd);
    return fd;
}
