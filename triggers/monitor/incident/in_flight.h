/* The fields `in_flight` and `in_flight_count` of incident.json. */
#ifndef TRIGGERS_MONITOR_INCIDENT_IN_FLIGHT_H
#define TRIGGERS_MONITOR_INCIDENT_IN_FLIGHT_H

#include "triggers/monitor/judge.h"

/* Adds what began by `ticks` and is still open, with its age at that time. */
void incident_add_in_flight(json_t *json, const struct round *round, uint64_t ticks);

#endif
