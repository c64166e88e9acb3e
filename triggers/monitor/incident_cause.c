#include "triggers/monitor/incident_cause.h"

enum verdict breach_verdict(struct round *round, const struct seen_breach *breach,
                            enum replay_finding replay)
{
    round->verdict = replay == REPLAY_SLOW ? VERDICT_ARGUMENTS : VERDICT_UNKNOWN;
    round->verdict_ticks = breach->end_ticks;
    return round->verdict;
}

void incident_cause_gather(struct round *round, struct pending_incident *incident)
{
    if (round->verdict_ticks != incident->breach.end_ticks)
        breach_verdict(round, &incident->breach, REPLAY_NONE);
    incident->cause = json_pack("{ss}", "verdict", verdict_names[round->verdict]);
}
