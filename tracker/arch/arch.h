/*
 * All that the tracker needs from an architecture. Each header here provides:
 *
 * ARCH_COUNTER_SOURCE       the kernel's name for the clock source behind arch_counter()
 * ARCH_STACK_POINTER        the stack pointer's DWARF register number
 * arch_counter()            reads the cycle counter, without ordering
 * arch_local_add()          fetch-and-add, atomic against this thread's signal handlers only
 * arch_local_increment()    the same, without a result
 * arch_local_replace()      compare-and-swap, likewise; returns whether it swapped
 * arch_store_and_fence()    a store that no later load overtakes
 * arch_capture_registers()  the pc, stack pointer and callee-saved registers where it is inlined
 * arch_copy_words()         copies memory unseen by a sanitizer's memcpy()
 */
#ifndef TRACKER_ARCH_ARCH_H
#define TRACKER_ARCH_ARCH_H

#include <stddef.h>
#include <stdint.h>

#include "tracker/common/atomics.h"
#include "tracker/common/registers.h"

#if defined(__x86_64__)
#include "tracker/arch/x86_64.h"
#else
#error "slowtrap does not support this architecture"
#endif

#endif
