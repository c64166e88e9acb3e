/* A history's spans, thread by thread, each indented under the one that enclosed it. */
#ifndef CLI_VIEWS_CALL_TREE_H
#define CLI_VIEWS_CALL_TREE_H

#include <stdio.h>

#include "triggers/trace/reader.h"

/* Reads the trace to its end, and returns what trace_reader_next() last did. */
int call_tree_print(FILE *out, struct trace_reader *reader, struct error *error);

#endif
