#include "model/recording/block.h"

#include <assert.h>
#include <endian.h>
#include <zlib.h>

#define COMPRESSION_LEVEL 3

/* Both kinds of header are four little-endian words, the last a checksum of the others. */
enum header_word {
    BLOCK_BODY_SIZE,
    BLOCK_PAYLOAD_SIZE,
    BLOCK_BODY_SUM,
    FILE_VERSION = 2,
    HEADER_SUM,
};

static uint32_t get_word(const uint8_t *header, enum header_word which)
{
    uint32_t word;

    memcpy(&word, header + which * sizeof word, sizeof word);
    return le32toh(word);
}

static void put_word(uint8_t *header, enum header_word which, size_t value)
{
    uint32_t word = htole32((uint32_t)value);

    memcpy(header + which * sizeof word, &word, sizeof word);
}

static uint32_t checksum(const uint8_t *bytes, size_t size)
{
    return (uint32_t)crc32_z(0, bytes, size);
}

static uint32_t header_checksum(const uint8_t *header)
{
    return checksum(header, HEADER_SUM * sizeof(uint32_t));
}

void recording_header_write(uint8_t header[RECORDING_HEADER_SIZE], uint32_t version)
{
    memcpy(header, RECORDING_MAGIC, sizeof RECORDING_MAGIC);
    put_word(header, FILE_VERSION, version);
    put_word(header, HEADER_SUM, header_checksum(header));
}

uint32_t recording_header_read(const uint8_t header[RECORDING_HEADER_SIZE])
{
    return get_word(header, HEADER_SUM) == header_checksum(header) ? get_word(header, FILE_VERSION)
                                                                   : 0;
}

void block_codec_fini(struct block_codec *codec)
{
    vec_free(&codec->payload.data);
    vec_free(&codec->block.data);
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
}

void block_pack(struct block_codec *codec)
{
    size_t payload_size = codec->payload.data.count;
    size_t room = ZSTD_compressBound(payload_size);

    if (!codec->compressor)
        codec->compressor = must(ZSTD_createCCtx());
    vec_reserve(&codec->block.data, BLOCK_HEADER_SIZE + room);

    uint8_t *header = codec->block.data.items;
    uint8_t *body = header + BLOCK_HEADER_SIZE;
    size_t size = ZSTD_compressCCtx(codec->compressor, body, room, codec->payload.data.items,
                                    payload_size, COMPRESSION_LEVEL);

    /* With that much room it can fail only for want of memory. */
    if (ZSTD_isError(size))
        must(NULL);
    put_word(header, BLOCK_BODY_SIZE, size);
    put_word(header, BLOCK_PAYLOAD_SIZE, payload_size);
    put_word(header, BLOCK_BODY_SUM, checksum(body, size));
    put_word(header, HEADER_SUM, header_checksum(header));
    codec->block.data.count = BLOCK_HEADER_SIZE + size;
}

const char *block_measure(const uint8_t header[BLOCK_HEADER_SIZE], size_t *body_size)
{
    size_t payload_size = get_word(header, BLOCK_PAYLOAD_SIZE);

    *body_size = get_word(header, BLOCK_BODY_SIZE);
    if (get_word(header, HEADER_SUM) != header_checksum(header))
        return "a block header that fails its checksum";
    if (payload_size > BLOCK_SIZE_LIMIT || *body_size > ZSTD_compressBound(BLOCK_SIZE_LIMIT))
        return "a block over the limit of 64 MiB";
    return NULL;
}

const char *block_unpack(struct block_codec *codec)
{
    const uint8_t *header = codec->block.data.items;
    const uint8_t *body = header + BLOCK_HEADER_SIZE;
    size_t body_size = get_word(header, BLOCK_BODY_SIZE);
    size_t payload_size = get_word(header, BLOCK_PAYLOAD_SIZE);

    assert(codec->block.data.count == BLOCK_HEADER_SIZE + body_size);
    if (get_word(header, BLOCK_BODY_SUM) != checksum(body, body_size))
        return "a block that fails its checksum";
    if (!codec->decompressor)
        codec->decompressor = must(ZSTD_createDCtx());
    vec_reserve(&codec->payload.data, payload_size);
    codec->payload.data.count = payload_size;
    if (ZSTD_decompressDCtx(codec->decompressor, codec->payload.data.items, payload_size, body,
                            body_size) != payload_size)
        return "a block that does not expand to its stated size";
    return NULL;
}
