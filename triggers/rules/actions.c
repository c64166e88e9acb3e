#include "triggers/rules/actions.h"

#include "triggers/base/memory.h"
#include "triggers/rules/rules.h"

const struct action rule_actions[] = {
    {"stack", ACTION_STACK, ACT_WITHIN_INCIDENT, NULL, "An incident holds the stack."},
    {"snapshot", ACTION_SNAPSHOT, ACT_WITHIN_INCIDENT, NULL,
     "An incident holds the history of all the process's threads."},
    {"all_stacks", ACTION_ALL_STACKS, ACT_WITHIN_INCIDENT, NULL,
     "An incident holds the stacks of all the process's threads."},
    {"sample_realtime", ACTION_SAMPLE_REALTIME, ACT_WITHIN_INCIDENT, NULL,
     "A running realtime thread is interrupted for samples of its stack."},
    {"ptrace", ACTION_PTRACE, ACT_WITHIN_INCIDENT, NULL,
     "Where perf is refused, a running thread is stopped for samples of its stack."},
    {"kernel", ACTION_KERNEL, ACT_WITHIN_INCIDENT, NULL,
     "The kernel's scheduling, interrupts and system calls are recorded too."},
    {"log", ACTION_LOG, ACT_AFTER_WRITING, action_log,
     "An incident puts a line of its fields on the monitor's standard error."},
    {"syslog", ACTION_SYSLOG, ACT_AFTER_WRITING, action_syslog,
     "An incident sends a line of its fields to syslog."},
    {"command", ACTION_COMMAND, ACT_AFTER_WRITING, action_command,
     "An incident runs the command, with the monitor's rights."},
    {"freeze", ACTION_FREEZE, ACT_BEFORE_WRITING, action_freeze,
     "An incident switches the process's probes off, until `slowtrap thaw`."},
    {"stop", ACTION_STOP, ACT_BEFORE_WRITING, action_stop,
     "An incident STOPS THE PROCESS, until it is sent SIGCONT."},
};

const struct vocabulary action_vocabulary = {"action", rule_actions, COUNT_OF(rule_actions),
                                             sizeof(rule_actions[0])};
