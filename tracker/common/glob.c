#include "tracker/common/glob.h"

#include <stddef.h>

/* Takes one byte, with its backslash if it has one. Never steps over the end of the pattern. */
static unsigned char take_literal(const char **pattern)
{
    if (**pattern == '\\')
        ++*pattern;
    const unsigned char literal = (unsigned char)**pattern;
    if (literal != '\0')
        ++*pattern;
    return literal;
}

/* `set` follows a '['. Returns what follows the closing ']', or NULL if there is none. */
static const char *scan_set(const char *set, unsigned char byte, bool *accepted)
{
    const bool negated = *set == '!' || *set == '^';
    bool listed = false;

    if (negated)
        set++;
    do { /* a ']' in first place is a member */
        const unsigned char low = take_literal(&set);
        unsigned char high = low;
        if (set[0] == '-' && set[1] != ']') {
            set++;
            high = take_literal(&set);
        }
        if (*set == '\0')
            return NULL;
        listed = listed || (low <= byte && byte <= high);
    } while (*set != ']');
    *accepted = listed != negated;
    return set + 1;
}

/* Returns what follows the pattern's first element if that accepts `byte` (not 0), else NULL. */
static const char *match_element(const char *pattern, unsigned char byte)
{
    if (*pattern == '?')
        return pattern + 1;
    if (*pattern == '[') {
        bool accepted = false;
        const char *rest = scan_set(pattern + 1, byte, &accepted);
        if (rest)
            return accepted ? rest : NULL;
    }
    return take_literal(&pattern) == byte ? pattern : NULL;
}

/* Only the latest star is ever retried: it can absorb whatever an earlier one could. */
bool glob_match(const char *pattern, const char *text)
{
    const char *after_star = NULL;
    const char *star_end = NULL;

    while (*text != '\0') {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = text;
            continue;
        }
        pattern = match_element(pattern, (unsigned char)*text++);
        if (pattern)
            continue;
        if (!after_star)
            return false;
        pattern = after_star;
        text = ++star_end;
    }
    while (*pattern == '*')
        pattern++;
    return *pattern == '\0';
}
