#ifndef TESTS_UNIT_ROUNDS_H
#define TESTS_UNIT_ROUNDS_H

#include <stdbool.h>
#include <stdlib.h>

static bool is_emulated;

/* Before a fixture clears the environment. */
__attribute__((constructor)) static void find_emulator(void)
{
    is_emulated = getenv("EMULATOR") != NULL;
}

/* How many random cases to try: fewer under an emulator, which is that much slower. */
static inline int rounds(int natively)
{
    return is_emulated ? natively / 25 : natively;
}

#endif
