/* slowtrap dump: an incident's history or a streamed trace, one event to a line. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/views/call_tree.h"
#include "cli/views/event_lines.h"
#include "triggers/base/memory.h"
#include "triggers/store/reading.h"
#include "triggers/trace/chunk_name.h"
#include "triggers/trace/reader.h"

enum form {
    AS_LINES,
    AS_JSON,
    AS_TREE
};

static bool holds(const char *folder, const char *name)
{
    char *path = must_format("%s/%s", folder, name);
    const bool is_there = access(path, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR);

    free(path);
    return is_there;
}

/* To free(), or NULL if the output folder has none. */
static char *streamed_trace(const char *folder)
{
    char *path = must_format("%s/" STREAM_FOLDER, folder);

    if (trace_is_streamed(path))
        return path;
    free(path);
    return NULL;
}

/* The trace that the argument means, to free(); or NULL, and `error` is set. */
static char *find_trace(const char *argument, struct error *error)
{
    struct incident incident;
    size_t others = 0;
    char *path = NULL;

    if (holds(argument, "metadata") || trace_is_streamed(argument))
        return must_strdup(argument);
    /* Needs no incident.json, so the history outlives damage to that file. */
    if (holds(argument, "trace/metadata"))
        return must_format("%s/trace", argument);
    if (incident_resolve(&incident, argument, &others, error) < 0)
        return streamed_trace(argument);
    if (others > 0)
        say("dumping the worst of %zu incidents, %s", others + 1, incident.path);
    if (holds(argument, STREAM_FOLDER))
        say("for the streamed trace, name %s/" STREAM_FOLDER, argument);
    if (holds(incident.path, "trace"))
        path = must_format("%s/trace", incident.path);
    else
        error_set(error, ENOENT, "%s has no history; its rule needs the \"snapshot\" action",
                  incident.path);
    incident_free(&incident);
    return path;
}

static int print_lines(struct trace_reader *reader, bool is_json, struct error *error)
{
    int result = 0;
    struct event_lines lines = {
        .sink.out = stdout,
        .is_json = is_json,
        .realtime_offset_ns = trace_reader_info(reader)->realtime_offset_ns,
    };
    const struct trace_thread *thread;
    struct event event;

    /* main() reports a failure to write. */
    while (!ferror_unlocked(stdout) &&
           (result = trace_reader_next(reader, &event, &thread, error)) > 0)
        event_lines_print(&lines, &event, thread);
    sink_flush(&lines.sink);
    return result;
}

static int print_trace(const char *path, enum form form, struct error *error)
{
    struct trace_reader *reader;
    int result = trace_reader_open(path, &reader, error);

    if (result < 0)
        return result;
    result = form == AS_TREE ? call_tree_print(stdout, reader, error)
                             : print_lines(reader, form == AS_JSON, error);
    trace_reader_close(reader);
    fflush(stdout);
    return result;
}

static int dump(const char *argument, enum form form)
{
    struct error error;
    char *path = find_trace(argument, &error);
    const bool has_failed = !path || print_trace(path, form, &error) < 0;

    free(path);
    if (has_failed)
        say("%s", error.message);
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

extern const struct command dump_command;

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"tree", no_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},
        {NULL, 0, NULL, 0},
    };
    enum form form = AS_LINES;

    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option != 'j' && option != 't')
            return command_other_option(&dump_command, option, argv);
        if (form == (option == 'j' ? AS_TREE : AS_JSON))
            return command_misuse(&dump_command, "give --json or --tree, not both");
        form = option == 'j' ? AS_JSON : AS_TREE;
    }
    if (argc - optind > 1)
        return command_misuse(&dump_command, "give one incident, not %d", argc - optind);
    return dump(optind < argc ? argv[optind] : DEFAULT_OUTPUT_FOLDER, form);
}

const struct command dump_command = {
    .name = "dump",
    .summary = "print an incident's history or a streamed trace",
    .help = "Usage: slowtrap dump [--json | --tree] [INCIDENT | DIR | DIR/stream]\n\n"
            "Prints the events of all threads in time order, one to a line:\n\n"
            "  TIME THREAD[TID] PROBE KIND [duration_ns=N] [id=ID] [VALUE=...]...\n\n"
            "TIME is in UTC, and is the end of what has a duration. INCIDENT is an incident's\n"
            "folder or a trace's. An output folder, by default " DEFAULT_OUTPUT_FOLDER
            ", stands for its\n"
            "worst incident, or for its streamed trace, DIR/stream, if it has no incident. Of\n"
            "a damaged trace, all that is whole is printed, and the exit status is 1.\n\n"
            "Options:\n"
            "  --json      print one JSON object to a line\n"
            "  --tree      print the spans of each thread as a call tree, with durations\n"
            "  -h, --help  print this help\n\n"
            "Example:\n"
            "  slowtrap dump slowtrap-out | grep libm.fmod\n",
    .run = run,
};
