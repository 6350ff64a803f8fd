/*
 * kvstore [SECONDS]: a small key-value store under its own load, for the screenshots.
 * SIGUSR1 makes it checksum every reply, which gives a baseline something to compare.
 */
#include "workload.h"

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEYS 400000
#define BUCKETS 65536
#define VALUE_SIZE 96
#define BATCH 256

struct entry {
    struct entry *next;
    char key[24];
    char value[VALUE_SIZE];
};

struct client {
    unsigned seed;
    int socket;
    size_t used;
    char reply[BATCH * 2 * VALUE_SIZE];
};

static struct entry entries[KEYS];
static struct entry *buckets[BUCKETS];
static pthread_mutex_t wal_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t job_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t job_ready = PTHREAD_COND_INITIALIZER;
static char wal[1 << 17];
static size_t wal_used;
static volatile sig_atomic_t verifies;

static inline uint32_t hash_key(const char *key)
{
    uint32_t hash = 2166136261U;

    while (*key)
        hash = (hash ^ (uint8_t)*key++) * 16777619U;
    return hash;
}

static inline int same_key(const struct entry *entry, const char *key)
{
    for (size_t i = 0; entry->key[i] == key[i]; i++)
        if (!key[i])
            return 1;
    return 0;
}

static NAMED struct entry *dict_find(const char *key)
{
    struct entry *entry = buckets[hash_key(key) % BUCKETS];

    while (entry && !same_key(entry, key))
        entry = entry->next;
    return entry;
}

static NAMED struct entry *lookup_key(const char *key)
{
    struct entry *entry = dict_find(key);

    return entry ? entry : entries;
}

static NAMED uint32_t checksum(const char *bytes, size_t size)
{
    uint32_t crc = ~0U;

    for (size_t i = 0; i < size; i++) {
        crc ^= (uint8_t)bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (0xedb88320U & -(crc & 1));
    }
    return ~crc;
}

static NAMED void reply_bulk(struct client *client, const char *value)
{
    uint32_t tag = verifies ? checksum(value, VALUE_SIZE) : 0;

    client->used += (size_t)sprintf(client->reply + client->used, "$%x\r\n%s\r\n", tag, value);
}

static NAMED void wal_append(const struct entry *entry)
{
    pthread_mutex_lock(&wal_lock);
    wal_used = wal_used + sizeof *entry <= sizeof wal ? wal_used : 0;
    memcpy(wal + wal_used, entry, sizeof *entry);
    wal_used += sizeof *entry;
    pthread_mutex_unlock(&wal_lock);
}

static NAMED void cmd_get(struct client *client, const char *key)
{
    reply_bulk(client, lookup_key(key)->value);
}

static NAMED void cmd_set(const char *key)
{
    wal_append(lookup_key(key));
}

static NAMED int parse_request(struct client *client, char *key)
{
    unsigned request = (unsigned)rand_r(&client->seed);

    sprintf(key, "user:%u", request / 4 % KEYS);
    return request % 4 == 0;
}

static NAMED void dispatch(struct client *client)
{
    char key[24];

    if (parse_request(client, key))
        cmd_set(key);
    else
        cmd_get(client, key);
}

static NAMED void flush_client(struct client *client)
{
    for (size_t sent = 0; sent < client->used; sent += 1024)
        if (pwrite(client->socket, client->reply + sent, 1024, (off_t)sent) < 0)
            exit(1);
    client->used = 0;
}

/* The load comes in waves. */
static void await_requests(uintptr_t pause_us)
{
    unsigned phase = (unsigned)seconds_on(CLOCK_MONOTONIC) % 26;

    usleep((useconds_t)(pause_us * (2 + (phase < 13 ? phase : 26 - phase)) / 5));
}

static NAMED void *io_loop(void *pause_us)
{
    static _Thread_local struct client client;

    client.seed = (unsigned)gettid();
    client.socket = memfd_create("client", 0);
    for (;;) {
        for (int batch = 0; batch < 24; batch++) {
            for (int i = 0; i < BATCH; i++)
                dispatch(&client);
            flush_client(&client);
        }
        await_requests((uintptr_t)pause_us);
    }
}

static NAMED void wal_sync(int file)
{
    pthread_mutex_lock(&wal_lock);

    uint32_t crc = checksum(wal, sizeof wal);

    if (pwrite(file, wal, sizeof wal, 0) < 0 || pwrite(file, &crc, sizeof crc, 0) < 0)
        exit(1);
    pthread_mutex_unlock(&wal_lock);
}

static NAMED void *wal_loop(void *pause_us)
{
    for (int file = memfd_create("wal", 0);; usleep((useconds_t)(uintptr_t)pause_us))
        wal_sync(file);
}

static NAMED int compare_keys(const void *first, const void *second)
{
    return strcmp(((const struct entry *)first)->key, ((const struct entry *)second)->key);
}

static NAMED void compact_segment(size_t first, size_t count)
{
    size_t size = count * sizeof *entries;
    void *segment = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (segment == MAP_FAILED)
        exit(1);
    memcpy(segment, entries + first, size);
    qsort(segment, count, sizeof *entries, compare_keys);
    munmap(segment, size);
}

static NAMED void *compact_loop(void *pause_us)
{
    for (size_t segment = 0;; usleep((useconds_t)(uintptr_t)pause_us))
        compact_segment(segment++ % 8 * (KEYS / 8), KEYS / 8);
}

static NAMED void *job_loop(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&job_lock);
    for (;;)
        pthread_cond_wait(&job_ready, &job_lock);
}

static void start(const char *name, void *(*loop)(void *), uintptr_t pause_us)
{
    pthread_t thread;

    pthread_create(&thread, NULL, loop, (void *)pause_us);
    pthread_setname_np(thread, name);
}

static void start_verifying(int number)
{
    verifies = number;
}

int main(int argc, char **argv)
{
    double end = seconds_on(CLOCK_MONOTONIC) + argument(argc, argv, 1, 60);

    for (unsigned i = 0; i < KEYS; i++) {
        sprintf(entries[i].key, "user:%u", i);
        memset(entries[i].value, 'v', VALUE_SIZE - 1);
        entries[i].next = buckets[hash_key(entries[i].key) % BUCKETS];
        buckets[hash_key(entries[i].key) % BUCKETS] = &entries[i];
    }
    signal(SIGUSR1, start_verifying);
    start("io-1", io_loop, 1500);
    start("io-2", io_loop, 7000);
    start("io-3", io_loop, 25000);
    start("wal-writer", wal_loop, 10000);
    start("compactor", compact_loop, 70000);
    start("jobs-1", job_loop, 0);
    start("jobs-2", job_loop, 0);
    while (seconds_on(CLOCK_MONOTONIC) < end) {
        usleep(100000);
        pthread_cond_broadcast(&job_ready);
    }
    return 0;
}
