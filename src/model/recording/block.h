/* A recording's outer layer: the file's header, and the compressed, checksummed blocks after it. */
#pragma once

#include "model/recording/payload.h"

#include <zstd.h>

#define RECORDING_VERSION 1
#define RECORDING_MAGIC "\x89PMUTOP\n"
#define RECORDING_MAGIC_SIZE 8
#define RECORDING_HEADER_SIZE 16
#define BLOCK_HEADER_SIZE 16
#define BLOCK_SIZE_LIMIT ((size_t)64 << 20) /* before compression */

/* The definitions between two resets of the ids, in bytes of memory. */
#define RECORDING_DEFINITION_LIMIT ((size_t)512 << 20)

void recording_header_write(uint8_t header[RECORDING_HEADER_SIZE], uint32_t version);

/* The version, or 0 if the header is damaged. */
uint32_t recording_header_read(const uint8_t header[RECORDING_HEADER_SIZE]);

/* A zeroed one is ready, for either direction. */
struct block_codec {
    struct bytes payload;
    struct bytes block;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
};

void block_codec_fini(struct block_codec *codec);

/* Turns codec->payload into codec->block, header and all. */
void block_pack(struct block_codec *codec);

/*
 * Both give NULL, or a fault to follow "it has". The first finds the size of the body from a
 * block's header. The second turns codec->block into codec->payload.
 */
const char *block_measure(const uint8_t header[BLOCK_HEADER_SIZE], size_t *body_size);
const char *block_unpack(struct block_codec *codec);
