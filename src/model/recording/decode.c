#include "base/byte_reader.h"
#include "base/cpu_set.h"
#include "model/recording/payload.h"
#include "model/recording/schema.h"

struct decoder {
    struct update *update;
    struct payload_decoding *decoding;
    const struct schema_table *table;
};

static void check(struct decoder *decoder, bool holds, const char *fault)
{
    if (!holds && !decoder->decoding->fault)
        decoder->decoding->fault = fault;
}

/* Accounts for memory before it is taken. False past the limit. */
static bool afford(struct decoder *decoder, size_t bytes)
{
    struct payload_cost *cost = &decoder->decoding->cost;

    cost->bytes += bytes;
    if (decoder->table->holder == IN_UPDATE)
        cost->definition_bytes += bytes;
    check(decoder, cost->bytes <= PAYLOAD_MEMORY_LIMIT, "an interval that needs over 256 MiB");
    return !decoder->decoding->fault;
}

static uint64_t unzigzag(uint64_t number)
{
    return number >> 1 ^ (0 - (number & 1));
}

static inline void store(char *field, size_t size, uint64_t number)
{
    if (size == 8)
        memcpy(field, &number, size);
    else if (size == 4)
        memcpy(field, &(uint32_t){(uint32_t)number}, size);
    else if (size == 2)
        memcpy(field, &(uint16_t){(uint16_t)number}, size);
    else
        memcpy(field, &(uint8_t){(uint8_t)number}, 1);
}

static void get_numbers(struct byte_reader *from, struct schema_column column,
                        struct schema_rows rows, size_t row_size)
{
    struct byte_reader cursor = *from; /* a local one stays in registers */
    uint64_t most = column.coding == CODING_FLAG ? 1 : UINT64_MAX >> (64 - 8 * column.size);
    uint64_t previous = 0;

    for (size_t i = 0; i < rows.count; i++) {
        uint64_t number = reader_varint(&cursor);

        if (column.coding == CODING_DELTA)
            number = previous += unzigzag(number);
        if (number > most) {
            cursor.overran = true; /* of its field */
            break;
        }
        if (column.coding == CODING_SIGNED || column.coding == CODING_VALUE)
            number = unzigzag(number - (column.coding == CODING_VALUE));
        store(rows.items + i * row_size + column.offset, column.size, number);
    }
    *from = cursor;
}

static void get_text(struct decoder *decoder, struct byte_reader *cursor,
                     struct schema_column column, char *row)
{
    uint64_t size = reader_varint(cursor);
    struct byte_reader part = reader_part(cursor, size ? size - 1 : 0);

    if (!size || cursor->overran || !afford(decoder, size))
        return;
    if (column.coding == CODING_CHARS) {
        memcpy(row + column.offset, part.at, (size < column.size ? size : column.size) - 1);
        return;
    }

    char *text = memcpy(xmalloc(size), part.at, size - 1);

    text[size - 1] = '\0';
    memcpy(row + column.offset, &text, sizeof text);
    if (column.coding == CODING_ARGS)
        store(row + offsetof(struct process, args_size), sizeof(uint32_t), size - 1);
}

static void get_column(struct decoder *decoder, struct byte_reader cursor,
                       struct schema_column column, struct schema_rows rows)
{
    size_t row_size = decoder->table->row_size;

    if (column.coding < CODING_TEXT)
        get_numbers(&cursor, column, rows, row_size);
    else
        for (size_t i = 0; i < rows.count; i++)
            get_text(decoder, &cursor, column, rows.items + i * row_size);
    check(decoder, !cursor.overran && !cursor.left, "a column that does not fit its rows");
}

static char *holder_of(struct update *update, enum holder holder)
{
    if (holder == IN_MACHINE && !update->machine)
        update->machine = xcalloc(1, sizeof *update->machine);
    if (holder == IN_INTERVAL && !update->interval)
        update->interval = interval_new(0, 0);

    void *holders[HOLDER_COUNT] = {
        [IN_UPDATE] = update, [IN_MACHINE] = update->machine, [IN_INTERVAL] = update->interval};

    return holders[holder];
}

/* Reads the columns that it knows, and gives how many of the `width` are left. */
static uint64_t get_table(struct decoder *decoder, struct byte_reader *cursor, uint64_t count,
                          uint64_t width)
{
    const struct schema_table *table = decoder->table;
    struct schema_rows rows = {holder_of(decoder->update, table->holder), count, count};

    /* Each row takes at least a byte. */
    check(decoder, table->is_holder ? count == 1 : count <= cursor->left,
          "a table with more rows than bytes");
    if (decoder->decoding->fault || !afford(decoder, count * table->row_size))
        return 0;
    if (!table->is_holder) {
        char *vec = rows.items + table->offset;

        rows.items = xcalloc(count, table->row_size);
        memcpy(vec, &rows, sizeof rows);
    }
    for (const struct schema_column *columns = table->columns; columns->size; columns++) {
        for (struct schema_column column = *columns; column.repeats--;
             column.offset += column.size) {
            if (width) {
                get_column(decoder, reader_part(cursor, reader_varint(cursor)), column, rows);
                width--;
            } else if (column.coding == CODING_VALUE) {
                for (size_t i = 0; i < count; i++)
                    store(rows.items + i * table->row_size + column.offset, 8, (uint64_t)MISSING);
            }
        }
    }
    return width;
}

static bool is_wanted(const struct decoder *decoder)
{
    const struct interval *interval = decoder->update->interval;

    return decoder->table->holder != IN_INTERVAL || !interval ||
           interval->end_ns > decoder->decoding->skips_until_ns;
}

/* What no producer makes, and the importer therefore does not look for. */
static void check_values(struct decoder *decoder)
{
    const struct update *update = decoder->update;
    bool has_keys = true;

    vec_each (process, &update->processes)
        has_keys &= process->key != 0;
    vec_each (thread, &update->threads)
        has_keys &= thread->key != 0;
    vec_each (file, &update->files)
        has_keys &= file->key != 0;
    check(decoder, has_keys, "a definition without a key");
    if (update->machine) {
        int32_t previous = -1;

        vec_each (cpu, &update->machine->cpus) {
            check(decoder, cpu->cpu > previous && cpu->cpu < CPU_LIMIT, "an impossible CPU");
            previous = cpu->cpu;
        }
    }
    if (!update->interval)
        return;
    check(decoder, update->interval->counters.count <= COUNTER_LIMIT, "more than 255 events");
    for (enum entity entity = 0; entity < ENTITY_TABLE_COUNT; entity++)
        vec_each (reading, &update->interval->tables[entity].readings)
            check(decoder, reading->coverage >= 0 && reading->coverage <= 1,
                  "a coverage that is not a share");
}

struct update *payload_decode(const uint8_t *bytes, size_t size, struct payload_decoding *decoding)
{
    struct byte_reader cursor = {.at = bytes, .left = size};
    struct decoder decoder = {update_new(), decoding, schema_tables};

    decoding->cost = (struct payload_cost){0};
    decoding->fault = NULL;
    for (uint64_t previous = 0; cursor.left && !decoding->fault;) {
        uint64_t tag = reader_varint(&cursor);
        uint64_t count = reader_varint(&cursor);
        uint64_t width = reader_varint(&cursor);

        check(&decoder, tag > previous && count && width, "a table that is empty or out of order");
        previous = tag;
        while (decoder.table->tag && decoder.table->tag < tag)
            decoder.table++;
        if (!decoding->fault && decoder.table->tag == tag && is_wanted(&decoder))
            width = get_table(&decoder, &cursor, count, width);
        for (; width && !cursor.overran; width--)
            reader_part(&cursor, reader_varint(&cursor));
        check(&decoder, !cursor.overran, "a table that runs past its block");
    }
    check_values(&decoder);
    if (!decoding->fault)
        return decoder.update;
    update_free(decoder.update);
    return NULL;
}
