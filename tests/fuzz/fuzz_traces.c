/* The input is an archive of a trace's files. */
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enter_empty_folder();
    unpack(data, size);
    view_both_ways(&dump_command, ".");
    view_with(&stats_command, ".", "--by=probe,thread,value:x", false);
    view_with(&export_command, ".", "--format=chrome", true);
    return 0;
}
