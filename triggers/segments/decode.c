#include "triggers/segments/decode.h"

#define HOST_TYPE_LONG_DOUBLE 6U /* SLOWTRAP_TYPE_LONG_DOUBLE */
#define X87_DIGITS 64U
#define QUAD_DIGITS 113U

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
