/* A threshold that a program has set from code counts as one more rule, with the defaults. */
#ifndef TRIGGERS_MONITOR_OWN_THRESHOLD_H
#define TRIGGERS_MONITOR_OWN_THRESHOLD_H

#include "triggers/monitor/judge.h"

void own_threshold_judge(struct round *round, const struct seen_breach *breach);

#endif
