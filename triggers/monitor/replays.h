/*
 * Puts a libm breach aside until its call has been replayed. It takes a copy of its capture along,
 * so the host has its queue and its captures back at once, however long the replay takes.
 */
#ifndef TRIGGERS_MONITOR_REPLAYS_H
#define TRIGGERS_MONITOR_REPLAYS_H

#include "triggers/monitor/judge.h"

/* Calls judge_rules(), now or from a later replays_advance(). */
void replays_admit(struct round *round, const struct seen_breach *breach,
                   const struct thread_identity *as_judged);

/* Judges the breaches whose answers have come. Returns whether some are still put aside. */
bool replays_advance(struct round *round);

/* Judges all, after a short wait for their answers. */
void replays_finish(struct round *round);

void replays_drop(struct watched *host);

/* The first record of the thread's that is put aside, or 0. */
uint64_t replays_oldest_serial(const struct watched *host, uint32_t thread_index);

/* Whether one of them holds the thread's frozen ring. */
bool replays_need_ring(const struct watched *host, uint32_t thread_index);

#endif
