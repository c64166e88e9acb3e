/* Writes an incident's folder. */
#ifndef TRIGGERS_MONITOR_INCIDENT_SAVE_H
#define TRIGGERS_MONITOR_INCIDENT_SAVE_H

#include "triggers/monitor/incident/incident.h"

/* A failure is counted, and said once until saving works again. */
void incident_save(struct round *round, struct pending_incident *incident);

/* The same for one without a probe. Takes over `json`. Returns the path to free(), or NULL. */
char *incident_save_process(struct round *round, struct pending_incident *incident, json_t *json);

#endif
