#include "collect/symbols/names/jit_file.h"

#include "base/hash.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENTRY_LIMIT (1 << 19)
#define NAME_LIMIT 1024
#define BLOCK_SIZE 65536
#define TAIL_SIZE 64

/* Of a longer map only the end is read, and of a longer run of jitdump records only the start. */
#define MAP_BYTE_LIMIT (UINT64_C(64) << 20)
#define DUMP_RECORD_LIMIT (1 << 22)

/* From tools/perf/Documentation/jitdump-specification.txt in Linux. */
#define DUMP_MAGIC 0x4a695444

enum {
    DUMP_CODE_LOAD,
    DUMP_CODE_MOVE,
};

struct dump_header {
    uint32_t magic;
    uint32_t version;
    uint32_t size;
};

struct dump_record {
    uint32_t type;
    uint32_t size;
    uint64_t time;
    uint32_t pid;
    uint32_t tid;
    uint64_t vma;
    union {
        struct {
            uint64_t address;
            uint64_t size;
            uint64_t index;
        } load; /* the name and the code follow */
        struct {
            uint64_t from;
            uint64_t to;
            uint64_t size;
        } move;
    };
};

#define DUMP_PREFIX_SIZE offsetof(struct dump_record, pid)

/* `first_new` follows its entry when old ones are dropped. */
static void add(struct jit_file *file, size_t *first_new, uint64_t start, uint64_t size,
                uint64_t name_at)
{
    const size_t half = ENTRY_LIMIT / 2;

    if (!size || size > UINT32_MAX || start + size < start)
        return;
    if (file->entries.count == ENTRY_LIMIT) {
        memcpy(file->entries.items, file->entries.items + half, half * sizeof *file->entries.items);
        file->entries.count = half;
        *first_new = *first_new > half ? *first_new - half : 0;
    }
    vec_push(&file->entries, (struct jit_entry){start, (uint32_t)size, name_at});
}

static void parse_line(struct jit_file *file, size_t *first_new, const char *line, uint64_t line_at)
{
    uint64_t numbers[2];
    const char *at = line;

    for (size_t i = 0; i < LENGTH(numbers); i++) {
        char *end;

        if (!isxdigit((unsigned char)*at))
            return;
        numbers[i] = strtoull(at, &end, 16);
        at = end + strspn(end, " \t");
        if (at == end)
            return;
    }
    if (*at)
        add(file, first_new, numbers[0], numbers[1], line_at + (uint64_t)(at - line));
}

/* A last line without its newline is still being written, and waits for the next time. */
static void read_map(struct jit_file *file, size_t *first_new, uint64_t size)
{
    char *block = xmalloc(BLOCK_SIZE);
    bool is_mid_line = size - file->read_to > MAP_BYTE_LIMIT;
    ssize_t length;

    if (is_mid_line)
        file->read_to = size - MAP_BYTE_LIMIT;
    while (file->read_to < size &&
           (length = pread(file->fd, block, BLOCK_SIZE, (off_t)file->read_to)) > 0) {
        char *line = block;

        for (char *end; (end = memchr(line, '\n', (size_t)(block + length - line)));
             line = end + 1) {
            *end = '\0';
            if (!is_mid_line)
                parse_line(file, first_new, line, file->read_to + (uint64_t)(line - block));
            is_mid_line = false;
        }
        if (line == block && length < BLOCK_SIZE)
            break;
        is_mid_line = line == block;
        file->read_to += is_mid_line ? BLOCK_SIZE : (uint64_t)(line - block);
    }
    free(block);
}

static void move_code(struct jit_file *file, size_t *first_new, const struct dump_record *record,
                      size_t *budget)
{
    for (size_t i = file->entries.count; i-- > 0 && *budget; --*budget) {
        if (file->entries.items[i].start == record->move.from) {
            add(file, first_new, record->move.to, record->move.size,
                file->entries.items[i].name_at);
            return;
        }
    }
}

static void read_dump(struct jit_file *file, size_t *first_new, uint64_t size)
{
    struct dump_header header;
    struct dump_record record;
    size_t search_budget = (size_t)1 << 28;

    if (!file->read_to) {
        if (pread(file->fd, &header, sizeof header, 0) != sizeof header ||
            header.magic != DUMP_MAGIC || header.size < sizeof header || header.size > size)
            return;
        file->read_to = header.size;
    }
    for (size_t count = 0; count < DUMP_RECORD_LIMIT; count++, file->read_to += record.size) {
        ssize_t length = pread(file->fd, &record, sizeof record, (off_t)file->read_to);

        if (length < (ssize_t)DUMP_PREFIX_SIZE || record.size < DUMP_PREFIX_SIZE ||
            record.size > size - file->read_to)
            return;
        if (record.size <= sizeof record || length < (ssize_t)sizeof record)
            continue;
        if (record.type == DUMP_CODE_LOAD)
            add(file, first_new, record.load.address, record.load.size,
                file->read_to + sizeof record);
        else if (record.type == DUMP_CODE_MOVE)
            move_code(file, first_new, &record, &search_budget);
    }
}

static uint64_t tail_hash(const struct jit_file *file)
{
    char tail[TAIL_SIZE];
    size_t size = file->read_to < TAIL_SIZE ? file->read_to : TAIL_SIZE;
    ssize_t length = pread(file->fd, tail, size, (off_t)(file->read_to - size));

    return length > 0 ? hash_bytes(tail, (size_t)length) : 0;
}

size_t jit_file_update(struct jit_file *file)
{
    struct stat status;

    if (fstat(file->fd, &status))
        return file->entries.count;
    if ((uint64_t)status.st_size < file->read_to || tail_hash(file) != file->tail_hash)
        file->read_to = file->entries.count = 0;

    size_t first_new = file->entries.count;

    if ((uint64_t)status.st_size > file->read_to)
        (file->format == JIT_MAP ? read_map : read_dump)(file, &first_new,
                                                         (uint64_t)status.st_size);
    file->tail_hash = tail_hash(file);
    return first_new;
}

char *jit_file_name(const struct jit_file *file, const struct jit_entry *entry)
{
    char name[NAME_LIMIT + 1];
    ssize_t length = pread(file->fd, name, NAME_LIMIT, (off_t)entry->name_at);

    if (length <= 0)
        return NULL;
    name[length] = '\0';

    size_t end = strcspn(name, file->format == JIT_MAP ? "\n" : "");

    end -= end && name[end - 1] == '\r';
    name[end] = '\0';
    return end ? xstrdup(name) : NULL;
}
