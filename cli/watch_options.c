#include "cli/watch_options.h"

#include <stdlib.h>

#include "cli/views/stats_table.h"
#include "tracker/common/clock.h"
#include "triggers/rules/duration.h"

#define MIN_POLL_NS (10 * NS_PER_US)
#define MAX_POLL_NS (60 * NS_PER_S)

static void announce(const json_t *incident, const char *path)
{
    char *summary = incident_summary(incident);

    (void)path;
    say("%s", summary);
    free(summary);
}

struct watch_options watch_options_default(void)
{
    return (struct watch_options){.monitor = {
                                      .output_folder = DEFAULT_OUTPUT_FOLDER,
                                      .poll_ns = DEFAULT_POLL_NS,
                                      .on_incident = announce,
                                      .metrics.loss_kind = known_loss_kind,
                                  }};
}

void watch_options_free(struct watch_options *options)
{
    rules_free(&options->rules);
    rule_sources_free(&options->sources);
}

static int take_poll(const struct command *command, uint64_t *poll_ns)
{
    struct error error;

    if (duration_parse(optarg, poll_ns, &error) < 0)
        return command_misuse(command, "--poll %s", error.message);
    if (*poll_ns < MIN_POLL_NS || *poll_ns > MAX_POLL_NS)
        return command_misuse(command, "--poll %s is out of range; give 10us to 1min", optarg);
    return OPTION_TAKEN;
}

static int taken_or_said(int result, const struct error *error)
{
    if (result == 0)
        return OPTION_TAKEN;
    say("%s", error->message);
    return EXIT_USAGE;
}

int watch_options_take(struct watch_options *options, const struct command *command, int option,
                       char **argv)
{
    struct error error;

    switch (option) {
    case 'r':
    case 't':
        return taken_or_said(
            rule_sources_add(&options->sources, option == 'r', optarg, &options->rules, &error),
            &error);
    case 'o':
        options->monitor.output_folder = optarg;
        return OPTION_TAKEN;
    case OPTION_METRICS:
        if (address_parse(optarg, &options->monitor.metrics.address, &error) < 0)
            return command_misuse(command, "--metrics %s", error.message);
        return OPTION_TAKEN;
    case OPTION_METRICS_FILE:
        options->monitor.metrics.file = optarg;
        return *optarg ? OPTION_TAKEN : command_misuse(command, "--metrics-file needs a name");
    case OPTION_POLL:
        return take_poll(command, &options->monitor.poll_ns);
    default:
        return command_other_option(command, option, argv);
    }
}
