/* The `stack` action. */
#ifndef TRIGGERS_MONITOR_INCIDENT_STACK_H
#define TRIGGERS_MONITOR_INCIDENT_STACK_H

#include "triggers/monitor/incident/incident.h"

/* Unwinds now, while the host may still be asked for its modules, or its thread is still stuck. */
void incident_stack_gather(struct round *round, struct pending_incident *incident);

/* Adds `stack`, `stack_truncated` and the stack of `began`, which must be there if it is keyed. */
void incident_stack_describe(struct round *round, struct pending_incident *incident, json_t *json);

#endif
