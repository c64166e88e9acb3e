#include "triggers/rules/actions.h"

#include "triggers/base/memory.h"
#include "triggers/rules/rules.h"

const struct action rule_actions[] = {
    {"stack", ACTION_STACK, "An incident holds the stack."},
    {"snapshot", ACTION_SNAPSHOT, "An incident holds the history of all the process's threads."},
};

const struct vocabulary action_vocabulary = {"action", rule_actions, COUNT_OF(rule_actions),
                                             sizeof(rule_actions[0])};
