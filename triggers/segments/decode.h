/* Turns the words of a record into typed values. */
#ifndef TRIGGERS_SEGMENTS_DECODE_H
#define TRIGGERS_SEGMENTS_DECODE_H

#include "triggers/segments/segment.h"

/* Reads no more words than `meta` and RECORD_MAX_VALUE_WORDS allow. The rest are VALUE_NONE. */
void decode_values(const struct segment *segment, uint32_t meta, const uint64_t *words,
                   struct value values[MAX_VALUES]);

#endif
