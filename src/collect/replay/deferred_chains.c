#include "collect/replay/deferred_chains.h"

#include <string.h>

#define TAIL_WORDS 2 /* the mark and the cookie */

struct user_chain {
    size_t length;
    uint64_t addresses[];
};

static size_t bytes_of(size_t length)
{
    return sizeof(struct user_chain) + length * sizeof(uint64_t);
}

void deferred_fini(struct deferred_chains *chains)
{
    map_each (entry, &chains->by_cookie)
        free(entry->pointer);
    map_fini(&chains->by_cookie);
    vec_free(&chains->joined);
}

void deferred_remove(struct deferred_chains *chains, const struct record *record)
{
    struct user_chain *chain = map_pointer(&chains->by_cookie, record->deferred.cookie);

    if (!chain)
        return;
    chains->bytes -= bytes_of(chain->length);
    map_remove(&chains->by_cookie, record->deferred.cookie);
    free(chain);
}

void deferred_add(struct deferred_chains *chains, const struct record *record)
{
    size_t length = record->deferred.chain_length;
    struct user_chain *chain = xmalloc(bytes_of(length));

    deferred_remove(chains, record);
    chain->length = length;
    memcpy(chain->addresses, record->deferred.chain, length * sizeof(uint64_t));
    map_insert(&chains->by_cookie, record->deferred.cookie)->pointer = chain;
    chains->bytes += bytes_of(length);
}

static uint64_t cookie_of(const struct record *record)
{
    const struct record_sample *sample = &record->sample;

    if (record->type != PERF_RECORD_SAMPLE || sample->chain_length < TAIL_WORDS ||
        sample->chain[sample->chain_length - TAIL_WORDS] != CONTEXT_USER_DEFERRED)
        return 0;
    return sample->chain[sample->chain_length - 1];
}

uint64_t deferred_missing(const struct deferred_chains *chains, const struct record *record)
{
    uint64_t cookie = cookie_of(record);

    return cookie && !map_find(&chains->by_cookie, cookie) ? cookie : 0;
}

void deferred_join(struct deferred_chains *chains, struct record *record)
{
    uint64_t cookie = cookie_of(record);
    const struct user_chain *user = cookie ? map_pointer(&chains->by_cookie, cookie) : NULL;
    struct record_sample *sample = &record->sample;

    if (!user)
        return;
    chains->joined.count = 0;
    for (size_t i = 0; i < sample->chain_length - TAIL_WORDS; i++)
        vec_push(&chains->joined, sample->chain[i]);
    vec_push(&chains->joined, (uint64_t)PERF_CONTEXT_USER);
    for (size_t i = 0; i < user->length; i++)
        vec_push(&chains->joined, user->addresses[i]);
    sample->chain = chains->joined.items;
    sample->chain_length = chains->joined.count;
}
