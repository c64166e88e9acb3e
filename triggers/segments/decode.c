#include "triggers/segments/decode.h"

#include <string.h>

#define HOST_TYPE_LONG_DOUBLE 6U /* SLOWTRAP_TYPE_LONG_DOUBLE */
#define X87_DIGITS 64U
#define QUAD_DIGITS 113U

static const enum event_kind event_kinds[RECORD_THREAD_END] = {
    [RECORD_SPAN] = EVENT_SPAN,   [RECORD_LAP] = EVENT_LAP, [RECORD_MARK] = EVENT_MARK,
    [RECORD_BEGIN] = EVENT_BEGIN, [RECORD_END] = EVENT_END, [RECORD_CANCEL] = EVENT_CANCEL,
};

static enum value_type long_double_type(const struct segment *segment)
{
    if (segment->process.long_double_digits == X87_DIGITS)
        return VALUE_X87;
    return segment->process.long_double_digits == QUAD_DIGITS ? VALUE_QUAD : VALUE_DOUBLE;
}

void decode_values(const struct segment *segment, uint32_t meta, const uint64_t *words,
                   struct value values[MAX_VALUES])
{
    uint32_t left = meta_value_words(meta) <= RECORD_MAX_VALUE_WORDS ? meta_value_words(meta) : 0;

    for (uint32_t i = 0; i < MAX_VALUES; i++) {
        const uint32_t type = meta_value_type(meta, i);
        const uint32_t length = type == HOST_TYPE_LONG_DOUBLE ? 2 : 1;

        if (type == VALUE_NONE || type > HOST_TYPE_LONG_DOUBLE || length > left) {
            values[i] = (struct value){VALUE_NONE, 0, 0};
            left = 0;
            continue;
        }
        values[i] = length == 1 ? (struct value){(enum value_type)type, words[0], 0}
                                : (struct value){long_double_type(segment), words[0], words[1]};
        words += length;
        left -= length;
    }
}

bool decode_event(const struct segment *segment, const struct timebase *timebase,
                  const struct ring_entry *entry, struct event *event)
{
    const enum record_kind kind = meta_kind(entry->meta);

    if (kind >= RECORD_THREAD_END || meta_probe(entry->meta) >= segment->probe_count)
        return false;
    *event = (struct event){
        .kind = event_kinds[kind],
        .probe = &segment->probes[meta_probe(entry->meta)]->names,
        .time_ns = timebase_monotonic_ns(timebase, entry->ticks),
        .duration_ns = timebase_duration_ns(timebase, entry->duration_ticks),
        .key.id = entry->extra_words != 0 ? entry->extra[0] : 0,
    };
    decode_values(segment, entry->meta, entry->values, event->values);
    return true;
}

bool decode_thread_end(const struct ring_entry *entry, struct thread_identity *identity)
{
    struct thread_identity stored;

    if (meta_kind(entry->meta) != RECORD_THREAD_END ||
        entry->extra_words * sizeof(uint64_t) != sizeof(stored))
        return false;
    memcpy(&stored, entry->extra, sizeof(stored));
    *identity = thread_identity_copy(&stored);
    return true;
}
