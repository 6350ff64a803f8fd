#include "model/recording/payload.h"
#include "model/recording/schema.h"

struct encoder {
    struct bytes *out;
    struct bytes column;
    size_t cost;
};

static void put_text(struct encoder *encoder, const char *text, size_t length)
{
    bytes_add_varint(&encoder->column, text ? length + 1 : 0);
    if (text) {
        bytes_add(&encoder->column, text, length);
        encoder->cost += length + 1;
    }
}

static uint64_t zigzag(uint64_t number)
{
    return number << 1 ^ (0 - (number >> 63));
}

static uint64_t load(const char *field, size_t size)
{
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } number = {.u64 = 0};

    memcpy(&number, field, size);
    return size == 1 ? number.u8 : size == 2 ? number.u16 : size == 4 ? number.u32 : number.u64;
}

static uint64_t load_signed(const char *field, size_t size)
{
    uint64_t sign = UINT64_C(1) << (8 * size - 1);

    return (load(field, size) ^ sign) - sign;
}

static void put_field(struct encoder *encoder, struct schema_column column, const char *row,
                      uint64_t *previous)
{
    const char *field = row + column.offset;
    const struct process *process = (const void *)row;
    const char *text;

    switch (column.coding) {
    case CODING_UNSIGNED:
    case CODING_FLAG:
        bytes_add_varint(&encoder->column, load(field, column.size));
        break;
    case CODING_SIGNED:
    case CODING_VALUE:
        /* MISSING is the one number whose zigzag wraps to 0. */
        bytes_add_varint(&encoder->column,
                         zigzag(load_signed(field, column.size)) + (column.coding == CODING_VALUE));
        break;
    case CODING_DELTA:
        bytes_add_varint(&encoder->column, zigzag(load(field, column.size) - *previous));
        *previous = load(field, column.size);
        break;
    case CODING_TEXT:
        memcpy(&text, field, sizeof text);
        put_text(encoder, text, text ? strlen(text) : 0);
        break;
    case CODING_CHARS:
        put_text(encoder, field, strnlen(field, column.size - 1U));
        break;
    case CODING_ARGS:
        put_text(encoder, process->args, process->args_size);
        break;
    }
}

static void put_column(struct encoder *encoder, struct schema_column column, const char *rows,
                       size_t count, size_t row_size)
{
    uint64_t previous = 0;

    encoder->column.data.count = 0;
    for (size_t i = 0; i < count; i++)
        put_field(encoder, column, rows + i * row_size, &previous);
    bytes_add_varint(encoder->out, encoder->column.data.count);
    bytes_add(encoder->out, encoder->column.data.items, encoder->column.data.count);
}

static void put_table(struct encoder *encoder, const struct schema_table *table, const char *holder)
{
    struct schema_rows rows = {.count = 1};
    size_t width = 0;

    if (!table->is_holder)
        memcpy(&rows, holder + table->offset, sizeof rows);

    const char *items = table->is_holder ? holder : rows.items;

    if (!items || !rows.count)
        return;
    if (table->is_holder && table->tag >= FIRST_SPARSE_TAG &&
        values_are_missing((const void *)(holder + table->columns->offset),
                           table->columns->repeats))
        return;
    for (const struct schema_column *column = table->columns; column->size; column++)
        width += column->repeats;
    bytes_add_varint(encoder->out, table->tag);
    bytes_add_varint(encoder->out, rows.count);
    bytes_add_varint(encoder->out, width);
    for (const struct schema_column *columns = table->columns; columns->size; columns++)
        for (struct schema_column column = *columns; column.repeats--; column.offset += column.size)
            put_column(encoder, column, items, rows.count, table->row_size);
    encoder->cost += rows.count * table->row_size;
}

struct payload_cost payload_encode(struct bytes *out, const struct update *update)
{
    const void *holders[HOLDER_COUNT] = {
        [IN_UPDATE] = update, [IN_MACHINE] = update->machine, [IN_INTERVAL] = update->interval};
    struct payload_cost cost = {0};
    struct encoder encoder = {.out = out};

    out->data.count = 0;
    for (const struct schema_table *table = schema_tables; table->tag; table++) {
        encoder.cost = 0;
        if (holders[table->holder])
            put_table(&encoder, table, holders[table->holder]);
        cost.bytes += encoder.cost;
        if (table->holder == IN_UPDATE)
            cost.definition_bytes += encoder.cost;
    }
    vec_free(&encoder.column.data);
    return cost;
}
