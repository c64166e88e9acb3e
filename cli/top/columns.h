/* The figures of one probe in `slowtrap top`. */
#ifndef CLI_TOP_COLUMNS_H
#define CLI_TOP_COLUMNS_H

#include "cli/top/board.h"

/* What the figures take, without name and histogram. */
size_t columns_width(void);

/* To free(). The headings if `probe` is NULL. */
char *columns_text(const struct board *board, const struct live_probe *probe);

/* The figure that the board is sorted by; 0 if that is the name. */
double columns_sort_figure(const struct board *board, const struct live_probe *probe);

/* A histogram to free(), on log axes from 10 ns to 1 s. */
char *columns_histogram(const struct board *board, const struct live_probe *probe, size_t width);

#endif
