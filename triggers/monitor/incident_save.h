/* Writes an incident's folder. */
#ifndef TRIGGERS_MONITOR_INCIDENT_SAVE_H
#define TRIGGERS_MONITOR_INCIDENT_SAVE_H

#include "triggers/monitor/incident.h"

/* A failure is counted, and said once until saving works again. */
void incident_save(struct round *round, struct pending_incident *incident);

#endif
