/* 64-bit hashes. They serve as identities, in recordings too, so they must not change. */
#pragma once

#include <stdint.h>
#include <string.h>
#include <xxhash.h>

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

static inline uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}

/* A bijection in which every input bit reaches every output bit (the SplitMix64 finaliser). */
static inline uint64_t hash_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

static inline uint64_t hash_pair(uint64_t first, uint64_t second)
{
    return hash_mix(hash_mix(first + 0x9e3779b97f4a7c15U) + second);
}

/* Two ids as one exact key. */
static inline uint64_t id_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}
