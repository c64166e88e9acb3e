/* Finds what has been open for longer than a rule's timeout, without the host's help. */
#ifndef TRIGGERS_MONITOR_TIMEOUTS_H
#define TRIGGERS_MONITOR_TIMEOUTS_H

#include "triggers/monitor/judge.h"

/* Judges the deadlines that have passed since the last call, and sets `timeouts_due_ns`. */
void timeouts_judge(struct round *round);

#endif
