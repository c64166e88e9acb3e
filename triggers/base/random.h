#ifndef TRIGGERS_BASE_RANDOM_H
#define TRIGGERS_BASE_RANDOM_H

#include <stdint.h>

/* Unguessable, unless the kernel has no randomness to give; then still unique. */
uint64_t random_bits(void);

#endif
