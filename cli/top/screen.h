/* The interactive `slowtrap top`. */
#ifndef CLI_TOP_SCREEN_H
#define CLI_TOP_SCREEN_H

#include "cli/top/board.h"

/* Shows the board on the open terminal until the user leaves. */
void screen_run(struct board *board);

#endif
