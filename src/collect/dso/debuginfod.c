#include "collect/dso/debuginfod.h"

#include "base/alloc.h"
#include "collect/dso/binary.h"
#include "os/library.h"

#include <pthread.h>

/* The client library brings curl and TLS with it, so it is loaded only when there is a server. */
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

static int should_stop(void *client, long done, long total)
{
    (void)done;
    (void)total;
    return atomic_load((atomic_bool *)library.get_user_data(client));
}

int debuginfod_fetch(const char *build_id, const char *source_path, atomic_bool *is_cancelled)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (!build_id || !debuginfod_is_configured())
        return -1;
    pthread_once(&once, load);

    void *client = is_loaded ? library.begin() : NULL;

    if (!client)
        return -1;
    library.set_user_data(client, is_cancelled);
    library.set_progressfn(client, should_stop);

    int fd = source_path ? library.find_source(client, build_id, 0, source_path, NULL)
                         : library.find_debuginfo(client, build_id, 0, NULL);

    library.end(client);
    if (fd < 0 || (!source_path && !file_has_build_id(fd, build_id)))
        fd_close(&fd);
    return fd;
}
