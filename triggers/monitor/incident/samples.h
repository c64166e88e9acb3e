/* An incident's `samples`, and the action `all_stacks`. */
#ifndef TRIGGERS_MONITOR_INCIDENT_SAMPLES_H
#define TRIGGERS_MONITOR_INCIDENT_SAMPLES_H

#include "triggers/monitor/incident/incident.h"

/* After incident_stack_gather(), if the rule has that action. Does as the rule's actions ask. */
void incident_samples_gather(struct round *round, struct pending_incident *incident);

/* Adds `samples` and `threads`, and the `functions` of `cause`. */
void incident_samples_describe(struct round *round, struct pending_incident *incident,
                               json_t *json);

/* Accepts NULL. */
void incident_samples_free(struct incident_samples *samples);

#endif
