/* The terminal, through ncurses. While it is open, what say() writes is kept off the screen. */
#ifndef CLI_TOP_TERMINAL_H
#define CLI_TOP_TERMINAL_H

#include <stdbool.h>
#include <stdint.h>

#include "cli/top/page.h"

/* Keys beyond the characters. */
enum {
    PRESS_NONE = 256,
    PRESS_HANGUP,
    PRESS_UP,
    PRESS_DOWN,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_ERASE,
    PRESS_ENTER,
    PRESS_ESCAPE,
};

/* False if standard input and output are no terminal that can be drawn on. */
bool terminal_open(void);
void terminal_close(void);

bool terminal_is_utf8(void);
size_t terminal_rows(void);
size_t terminal_columns(void);

/* Replaces the screen by the page, cut to fit. */
void terminal_show(const struct page *page);

/* Waits for a key. PRESS_NONE if the time ran out or the size changed. */
int terminal_key(uint64_t wait_ns);

/* The first line that say() wrote since the last call, to free(); it may be empty. */
char *terminal_take_message(void);

#endif
