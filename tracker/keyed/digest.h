/* Digests of keys and names, a word at a time. */
#ifndef TRACKER_KEYED_DIGEST_H
#define TRACKER_KEYED_DIGEST_H

#include <stdint.h>

static inline uint64_t digest_add(uint64_t digest, uint64_t word)
{
    digest = (digest ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return digest ^ digest >> 32;
}

static inline uint64_t digest_of(const uint64_t *words, uint32_t count)
{
    uint64_t digest = 0;

    for (uint32_t i = 0; i < count; i++)
        digest = digest_add(digest, words[i]);
    return digest;
}

#endif
