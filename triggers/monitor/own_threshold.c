#include "triggers/monitor/own_threshold.h"

void own_threshold_judge(struct round *round, const struct seen_breach *breach)
{
    static char name[] = "set-in-code";
    static struct rule rule;
    struct rule_state *state = &round->monitor->own_thresholds;

    if (breach->own_threshold_ns == 0)
        return;
    if (!state->rule) {
        rule = default_rule;
        rule.name = name;
        state->rule = &rule;
    }
    judge_by_rule(round, breach, state, breach->own_threshold_ns);
}
