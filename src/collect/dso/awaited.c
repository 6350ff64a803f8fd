#include "collect/dso/awaited.h"

#include "base/clock.h"

#include <sys/param.h>

#define FIRST_PAUSE_NS (20 * NS_PER_MS)
#define LONGEST_PAUSE_NS NS_PER_S
#define NOTICE_AFTER_NS (400 * NS_PER_MS)

struct awaited_dso {
    struct dso *dso;
    struct dso_id *dso_id;
    struct search_hints where;
    uint64_t since_ns;
    uint64_t asked_ns;
};

void dso_await(struct dsos *dsos, struct dso *dso, struct dso_id *dso_id,
               const struct search_hints *where)
{
    uint64_t now_ns = monotonic_ns();
    struct awaited_dso awaited = {dso_hold(dso), dso_id, *where, now_ns, now_ns};

    dso->is_awaited = true;
    dso_id->references++;
    vec_push(&dsos->awaited, xmemdup(&awaited, sizeof awaited));
}

static void awaited_free(struct dsos *dsos, struct awaited_dso *awaited)
{
    awaited->dso->is_awaited = false;
    dso_release(dsos, awaited->dso);
    dso_id_release(dsos, awaited->dso_id);
    free(awaited);
}

void dsos_give_up(struct dsos *dsos)
{
    vec_each (awaited, &dsos->awaited)
        awaited_free(dsos, *awaited);
    vec_free(&dsos->awaited);
}

/* Mappings and frames already refer to the DSO, so it gets the file too. */
static void share_file(struct dso *dso, const struct dso *found)
{
    dso_close(dso);
    dso->binary.fd = fd_copy(found->binary.fd);
    dso->binary.version = found->binary.version;
    dso->binary.size = found->binary.size;
    dso->binary.fs_view = fs_view_copy(&found->binary.fs_view);
    if (!dso->binary.build_id)
        dso->file.build_id = dso->binary.build_id = xstrdup(found->binary.build_id);
    dso->problem = NULL;
}

/* False if it is still awaited. */
static bool retry(struct dsos *dsos, struct awaited_dso *awaited, uint64_t now_ns)
{
    uint64_t pause_ns =
        MIN(FIRST_PAUSE_NS + (awaited->asked_ns - awaited->since_ns) / 4, LONGEST_PAUSE_NS);

    if (now_ns < awaited->asked_ns + pause_ns)
        return false;
    awaited->asked_ns = now_ns;

    struct dso_search search = dso_id_search(dsos, awaited->dso_id, &awaited->where);

    if (search.dso)
        share_file(awaited->dso, search.dso);
    else
        awaited->dso->problem = search.problem;
    return search.dso || !dso_search_is_stuck(&search);
}

void dsos_retry(struct dsos *dsos, uint64_t now_ns)
{
    size_t kept = 0;

    vec_each (awaited, &dsos->awaited) {
        if (retry(dsos, *awaited, now_ns))
            awaited_free(dsos, *awaited);
        else
            dsos->awaited.items[kept++] = *awaited;
    }
    dsos->awaited.count = kept;
}

char *dsos_notice(const struct dsos *dsos, uint64_t now_ns)
{
    size_t count = 0;

    vec_each (awaited, &dsos->awaited)
        count += now_ns > (*awaited)->since_ns + NOTICE_AFTER_NS;
    if (!count)
        return NULL;
    return xasprintf("no answer yet from the file system of %s%s, so frames there lack names and "
                     "callers",
                     dsos->awaited.items[0]->dso->file.path, count > 1 ? " and other files" : "");
}
