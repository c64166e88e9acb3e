#include "cli/views/stats_table.h"
#include "cli/views/view.h"
#include "triggers/base/json_write.h"
#include "triggers/store/reading.h"
#include "triggers/store/stats_json.h"

extern const struct command stats_command;

static int view(const char *folder, bool as_json, struct error *error)
{
    struct stats stats = {0};
    const int result = stats_load(&stats, folder, error);

    if (result < 0)
        return result;
    if (as_json) {
        json_t *json = stats_to_summary_json(&stats);

        json_write_indented(stdout, json);
        json_decref(json);
    } else {
        stats_table_print(stdout, &stats);
    }
    stats_free(&stats);
    return 0;
}

static int run(int argc, char **argv)
{
    return view_run(&stats_command, argc, argv, view);
}

const struct command stats_command = {
    .name = "stats",
    .summary = "print each probe's count, percentiles and breaches",
    .help =
        "Usage: slowtrap stats [--json] [DIR]\n\n"
        "Prints a row per probe, over every call of every run recorded in DIR (by\n"
        "default " DEFAULT_OUTPUT_FOLDER "), and beneath them whatever was dropped. Counts and\n"
        "maxima are exact; percentiles are within 2%.\n\n"
        "Options:\n"
        "  --json      print {\"probes\": [...], \"losses\": {...}}\n"
        "  -h, --help  print this help\n\n"
        "Example:\n"
        "  slowtrap stats --json | jq '.probes[] | {name, p99_ns}'\n",
    .run = run,
};
