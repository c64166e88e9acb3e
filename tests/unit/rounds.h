#ifndef TESTS_UNIT_ROUNDS_H
#define TESTS_UNIT_ROUNDS_H

#include <stdlib.h>

/* How many random cases to try: fewer under an emulator, which is that much slower. */
static inline int rounds(int natively)
{
    return getenv("EMULATOR") ? natively / 25 : natively;
}

#endif
