/* The fields of incident.json; docs/formats.md describes them. */
#ifndef TRIGGERS_MONITOR_INCIDENT_JSON_H
#define TRIGGERS_MONITOR_INCIDENT_JSON_H

#include "triggers/monitor/incident.h"
#include "triggers/segments/history_trace.h"

/* A new object with all that the breach's record says. */
json_t *incident_json(const struct round *round, const struct pending_incident *incident);

/* A new `history` object. */
json_t *incident_history_json(const struct round *round, const struct pending_incident *incident,
                              const struct history_summary *summary);

#endif
