#include "cli/views/view.h"

#include <getopt.h>
#include <stdlib.h>

int view_run(const struct command *command, int argc, char **argv,
             int (*view)(const char *path, bool as_json, struct error *error))
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    bool as_json = false;
    struct error error;

    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option != 'j')
            return command_other_option(command, option, argv);
        as_json = true;
    }
    if (argc - optind > 1)
        return command_misuse(command, "takes one folder, but \"%s\" is a second",
                              argv[optind + 1]);
    if (optind < argc && !*argv[optind])
        return command_misuse(command, "the folder's name is empty");
    if (view(optind < argc ? argv[optind] : DEFAULT_OUTPUT_FOLDER, as_json, &error) < 0) {
        say("%s", error.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
