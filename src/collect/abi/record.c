#include "collect/abi/record.h"

#include <byteswap.h>
#include <string.h>

#define BUILD_ID_ROOM 20
#define BRANCH_COUNTERS (1U << 19) /* PERF_SAMPLE_BRANCH_COUNTERS, which older headers lack */
#define ID_FIELDS                                                                  \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

struct word_reader {
    const uint64_t *at;
    size_t left; /* words */
    bool overran;
    bool is_swapped;
};

/* NULL past the end. */
static const uint64_t *take(struct word_reader *cursor, uint64_t words)
{
    if (cursor->overran || words > cursor->left) {
        cursor->overran = true;
        return NULL;
    }
    cursor->at += words;
    cursor->left -= words;
    return cursor->at - words;
}

static uint64_t word(struct word_reader *cursor)
{
    const uint64_t *at = take(cursor, 1);

    if (!at)
        return 0;
    return cursor->is_swapped ? bswap_64(*at) : *at;
}

static uint64_t word_if(struct word_reader *cursor, uint64_t is_there)
{
    return is_there ? word(cursor) : 0;
}

static void halves(struct word_reader *cursor, int32_t *first, int32_t *second)
{
    uint64_t both = word(cursor);

    if (cursor->is_swapped)
        both = both << 32 | both >> 32;
    memcpy(first, &both, sizeof *first);
    memcpy(second, (const char *)&both + sizeof *first, sizeof *second);
}

static const char *text(struct word_reader *cursor)
{
    cursor->overran |= !memchr(cursor->at, '\0', cursor->left * sizeof(uint64_t));
    return (const char *)cursor->at;
}

struct record_layout record_layout_of(const struct perf_event_attr *attr)
{
    return (struct record_layout){
        .sample_type = attr->sample_type,
        .read_format = attr->read_format,
        .user_regs_mask = attr->sample_regs_user,
        .branch_sample_type = attr->branch_sample_type,
        .sample_id_all = attr->sample_id_all,
        .has_build_ids = attr->build_id,
    };
}

/* From TID to CPU: the order is the same in a sample and at the end of other records. */
static void decode_identity(struct record *record, uint64_t type, struct word_reader *cursor)
{
    int32_t reserved;

    if (type & PERF_SAMPLE_TID)
        halves(cursor, &record->pid, &record->tid);
    record->time_ns = word_if(cursor, type & PERF_SAMPLE_TIME);
    word_if(cursor, type & PERF_SAMPLE_ADDR);
    if (type & PERF_SAMPLE_ID)
        record->id = word(cursor);
    word_if(cursor, type & PERF_SAMPLE_STREAM_ID);
    if (type & PERF_SAMPLE_CPU)
        halves(cursor, &record->cpu, &reserved);
}

static void decode_read(struct record_sample *sample, uint64_t format, struct word_reader *cursor)
{
    uint64_t times = !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
                     (uint64_t) !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    uint64_t each = 1U + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);

    sample->read = cursor->at;

    uint64_t members = format & PERF_FORMAT_GROUP ? word(cursor) : 1;

    take(cursor, members > cursor->left ? UINT64_MAX : times + members * each);
    sample->read_words = (size_t)(cursor->at - sample->read);
}

static void skip_raw(struct word_reader *cursor)
{
    int32_t size;
    int32_t first_bytes;

    halves(cursor, &size, &first_bytes);
    take(cursor, ((uint64_t)(uint32_t)size + sizeof size - 1) / 8);
}

static void decode_sample(struct record *record, const struct record_layout *layout,
                          struct word_reader *cursor)
{
    struct record_sample *sample = &record->sample;
    uint64_t type = layout->sample_type;

    record->id = word_if(cursor, type & PERF_SAMPLE_IDENTIFIER);
    sample->ip = word_if(cursor, type & PERF_SAMPLE_IP);
    decode_identity(record, type, cursor);
    sample->period = word_if(cursor, type & PERF_SAMPLE_PERIOD);
    if (type & PERF_SAMPLE_READ)
        decode_read(sample, layout->read_format, cursor);
    if (type & PERF_SAMPLE_CALLCHAIN) {
        sample->chain_length = word(cursor);
        sample->chain = take(cursor, sample->chain_length);
    }
    if (type & PERF_SAMPLE_RAW)
        skip_raw(cursor);
    if (type & PERF_SAMPLE_BRANCH_STACK) {
        uint64_t count = word(cursor);

        word_if(cursor, layout->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
        sample->branch_count = count;
        sample->branches = (const void *)take(cursor, count > cursor->left ? count : count * 3);
        take(cursor, layout->branch_sample_type & BRANCH_COUNTERS ? count : 0);
    }
    if ((type & PERF_SAMPLE_REGS_USER) && (sample->regs_abi = word(cursor))) {
        sample->regs_mask = layout->user_regs_mask;
        sample->regs = take(cursor, (uint64_t)__builtin_popcountll(sample->regs_mask));
    }
    if ((type & PERF_SAMPLE_STACK_USER) && (sample->stack_room = word(cursor))) {
        sample->stack = (const void *)take(cursor, sample->stack_room / 8);
        sample->stack_size = word(cursor);
        cursor->overran |= sample->stack_room % 8 || sample->stack_size > sample->stack_room;
    }
}

static void decode_mmap(struct record *record, const struct record_layout *layout,
                        struct word_reader *cursor)
{
    struct record_mmap *mmap = &record->mmap;

    halves(cursor, &record->pid, &record->tid);
    mmap->start = word(cursor);
    mmap->length = word(cursor);
    mmap->file_offset = word(cursor);
    mmap->is_executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
    if (record->type == PERF_RECORD_MMAP2) {
        int32_t first;
        int32_t second;

        if (layout->has_build_ids && (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
            const uint8_t *field = (const void *)take(cursor, 3);

            if (field && field[0] <= BUILD_ID_ROOM) {
                mmap->build_id_size = field[0];
                mmap->build_id = field + 4;
            }
        } else {
            halves(cursor, &first, &second);
            mmap->major = (uint32_t)first;
            mmap->minor = (uint32_t)second;
            mmap->inode = word(cursor);
            mmap->inode_generation = word(cursor);
        }
        halves(cursor, &first, &second);
        record->type = PERF_RECORD_MMAP;
    }
    mmap->path = text(cursor);
}

static void decode_trailer(struct record *record, uint64_t type, struct word_reader *cursor)
{
    size_t words = (size_t)__builtin_popcountll(type & ID_FIELDS);

    if (words > cursor->left) {
        cursor->overran = true;
        return;
    }
    cursor->left -= words;

    struct word_reader trailer = {
        .at = cursor->at + cursor->left, .left = words, .is_swapped = cursor->is_swapped};

    decode_identity(record, type & ID_FIELDS, &trailer);
    if (type & PERF_SAMPLE_IDENTIFIER)
        record->id = word(&trailer);
}

bool record_decode(struct record *record, const struct record_layout *layout,
                   const struct perf_event_header *header)
{
    if (header->size < sizeof *header)
        return false;

    struct word_reader cursor = {.at = (const void *)(header + 1),
                                 .left = header->size / 8U - 1,
                                 .is_swapped = layout->is_swapped};

    *record = (struct record){
        .type = header->type, .misc = header->misc, .pid = -1, .tid = -1, .cpu = -1};
    if (record->type != PERF_RECORD_SAMPLE && layout->sample_id_all)
        decode_trailer(record, layout->sample_type, &cursor);
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        decode_sample(record, layout, &cursor);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        decode_mmap(record, layout, &cursor);
        break;
    case PERF_RECORD_COMM:
        halves(&cursor, &record->pid, &record->tid);
        record->comm = text(&cursor);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        halves(&cursor, &record->pid, &record->other.pid);
        halves(&cursor, &record->tid, &record->other.tid);
        record->time_ns = word(&cursor);
        break;
    case PERF_RECORD_SWITCH_CPU_WIDE:
        halves(&cursor, &record->other.pid, &record->other.tid);
        break;
    case PERF_RECORD_LOST:
        word(&cursor);
        record->lost = word(&cursor);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        record->lost = word(&cursor);
        break;
    case RECORD_CALLCHAIN_DEFERRED:
        record->deferred.cookie = word(&cursor);
        record->deferred.chain_length = word(&cursor);
        record->deferred.chain = take(&cursor, record->deferred.chain_length);
        break;
    default:
        break;
    }
    return !cursor.overran;
}
