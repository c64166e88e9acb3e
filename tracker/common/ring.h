/*
 * The flight recorder: a ring of 64-bit words that one thread and its signal handlers write, and
 * that the monitor reads at any time without the writer's knowledge.
 *
 * `head` holds the position of the next word in its upper half and the number of the next event in
 * its lower, so one addition reserves a record and numbers it. Both halves wrap; a carry from the
 * lower one skips a word, which a reader steps over.
 *
 * A record is [check, meta | number << 32, ticks, duration, extra words..., value words...].
 *
 * Why a reader never accepts a torn record:
 * 1. The writer advances `head` before it writes. The reader copies, then reads `head` again, and
 *    discards all that lies more than a ring's length behind it.
 * 2. The check word is written last, is read first and includes the position, so a record that is
 *    reserved but unfinished, for a moment or for ever (siglongjmp), is not valid; nor is the
 *    previous lap's.
 * 3. The check word also digests the record. That covers the one case left: a signal handler that
 *    fills the whole ring before the probe that it interrupted finishes writing.
 * No writer waits for another: a reader that meets an invalid record tries the next word.
 */
#ifndef TRACKER_COMMON_RING_H
#define TRACKER_COMMON_RING_H

#include <stddef.h>
#include <stdint.h>

#include "tracker/arch/arch.h"

struct ring {
    uint64_t head CACHE_ALIGNED;
    uint64_t words[] CACHE_ALIGNED; /* a power of two of them, and RING_SPILL_WORDS more */
};

enum record_kind {
    RECORD_SPAN,
    RECORD_LAP,
    RECORD_MARK,
    RECORD_BEGIN, /* keyed kinds have the ID as their extra word */
    RECORD_END,
    RECORD_CANCEL,
    RECORD_THREAD_END, /* the records before it are those of the tid and name in its extra words */
    RECORD_STAGE,      /* a keyed kind too */
};

/*
 * One extra word more than its kind needs is a remark, and comes last: an outcome in its low half,
 * and these fields. If it gives the size of a key, the key's words stand in place of the ID.
 */
#define REMARK_HAS_OUTCOME (UINT64_C(1) << 32)
#define REMARK_KEY_SIZE_SHIFT 40U
#define REMARK_STAGE_SHIFT 48U /* the number of its name */

HOT_INLINE uint64_t remark_of_outcome(int32_t outcome)
{
    return REMARK_HAS_OUTCOME | (uint32_t)outcome;
}

/* `meta` is a values' shape (16 bits), the probe's index (10), the kind (3), extra words (3). */
#define META_PROBE_SHIFT 16U
#define META_KIND_SHIFT 26U
#define META_EXTRA_SHIFT 29U

#define RECORD_FIXED_WORDS 4U
#define RECORD_MAX_EXTRA_WORDS 7U
#define RECORD_MAX_VALUE_WORDS 8U
#define RECORD_MAX_WORDS (RECORD_FIXED_WORDS + RECORD_MAX_EXTRA_WORDS + RECORD_MAX_VALUE_WORDS)
#define RECORD_CHECK_SEED UINT64_C(0x5107a9c3)

/* A record is written in one piece, and what spills past the end is then moved to the start. */
#define RING_SPILL_WORDS 24U
#define RING_BYTES(words) (sizeof(struct ring) + ((words) + RING_SPILL_WORDS) * sizeof(uint64_t))
_Static_assert(RING_SPILL_WORDS >= RECORD_MAX_WORDS, "a record must fit");

HOT_INLINE uint32_t meta_make(enum record_kind kind, uint32_t probe_index, uint32_t shape)
{
    return shape | probe_index << META_PROBE_SHIFT | (uint32_t)kind << META_KIND_SHIFT;
}

HOT_INLINE uint32_t meta_value_words(uint32_t meta)
{
    return meta >> 12 & 0xfU;
}

HOT_INLINE uint32_t meta_value_type(uint32_t meta, uint32_t value_index)
{
    return meta >> (3 * value_index) & 7U;
}

HOT_INLINE uint32_t meta_shape(uint32_t meta)
{
    return meta & 0xffffU;
}

HOT_INLINE uint32_t meta_probe(uint32_t meta)
{
    return meta >> META_PROBE_SHIFT & 0x3ffU;
}

HOT_INLINE enum record_kind meta_kind(uint32_t meta)
{
    return (enum record_kind)(meta >> META_KIND_SHIFT & 7U);
}

/* A plain sum would not tell apart two records whose values have one total, like used and free. */
HOT_INLINE uint64_t ring_digest(uint64_t check, uint64_t word)
{
    return (check << 23 | check >> 41) + word;
}

/* What a writer has to say. */
struct ring_entry {
    uint32_t meta; /* without the count of extra words */
    uint32_t extra_words;
    uint64_t ticks;
    uint64_t duration_ticks;
    const uint64_t *extra;
    const uint64_t *values;
};

HOT_INLINE bool meta_is_keyed(uint32_t meta)
{
    return meta_kind(meta) >= RECORD_BEGIN && meta_kind(meta) != RECORD_THREAD_END;
}

/* 0 if it has none. */
HOT_INLINE uint64_t entry_remark(const struct ring_entry *entry)
{
    return entry->extra_words > (meta_is_keyed(entry->meta) ? 1U : 0U)
               ? entry->extra[entry->extra_words - 1]
               : 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the atomic store writes through it. */
HOT_INLINE uint64_t ring_put(uint64_t *place, uint64_t word, uint64_t check)
{
    store_relaxed(place, word);
    return ring_digest(check, word);
}

/* `mask` is the ring's length in words, less one. Realtime, on the ring's own thread. */
HOT_INLINE void ring_write(struct ring *ring, uint32_t mask, const struct ring_entry *entry)
{
    const uint32_t value_words = meta_value_words(entry->meta);
    const uint64_t length = RECORD_FIXED_WORDS + entry->extra_words + value_words;
    const uint64_t head = arch_local_add(&ring->head, length << 32 | 1U);
    const uint64_t position = head >> 32;
    const uint64_t label = entry->meta | entry->extra_words << META_EXTRA_SHIFT | head << 32;
    uint64_t check = ring_digest(RECORD_CHECK_SEED + position, label);
    uint64_t *const record = &ring->words[position & mask];
    uint64_t *next = record + RECORD_FIXED_WORDS;

    fence_release(); /* `head` before the words; pairs with ring_copy() */
    store_relaxed(&record[1], label);
    for (size_t i = 0; i < entry->extra_words; i++)
        check = ring_put(next++, entry->extra[i], check);
    for (size_t i = 0; i < value_words; i++)
        check = ring_put(next++, entry->values[i], check);
    /* The times last, so that all else is done while the counter is being read. */
    check = ring_put(&record[2], entry->ticks, check);
    check = ring_put(&record[3], entry->duration_ticks, check);
    while (unlikely(--next > &ring->words[mask]))
        store_relaxed(next - mask - 1, load_relaxed(next));
    store_release(record, check);
}

/* Consecutive words from a ring, in private memory. */
struct ring_excerpt {
    const uint64_t *words;
    uint32_t count;
    uint32_t position; /* of the first */
};

/* A record as read back. Its pointers lead into the excerpt. */
struct ring_record {
    struct ring_entry entry;
    uint32_t number;
};

/* Copies the newest `count` words, at most a ring's length, and returns those that are sound. */
struct ring_excerpt ring_copy(const struct ring *ring, uint32_t mask, uint64_t *buffer,
                              uint32_t count);

/* The same for the words from `position` on, as far as the ring still has them. */
struct ring_excerpt ring_copy_from(const struct ring *ring, uint32_t mask, uint64_t *buffer,
                                   uint32_t position);

/* Takes the oldest valid record off the excerpt. Returns false when none is left. */
bool ring_next(struct ring_excerpt *excerpt, struct ring_record *record);

#endif
