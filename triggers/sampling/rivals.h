/* Who has the CPU that a stalled thread waits for. It is asked early, since a task may end. */
#ifndef TRIGGERS_SAMPLING_RIVALS_H
#define TRIGGERS_SAMPLING_RIVALS_H

#include "triggers/sampling/state.h"

/* After a sighting that found the thread runnable. */
void rivals_note(const struct sampled_host *host, struct stall *stall);

/* Renews each rival's `ran_ns`. */
void rivals_update(struct stall *stall);

#endif
