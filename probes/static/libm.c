/* libslowtrap-libm.a: the libm family's table, expanded for the linker's --wrap. */
#include "probes/static/wrap.h"

#define LIBM_LINKABLE_ONLY
#include "probes/families/libm/functions.c" /* NOLINT(bugprone-suspicious-include) */
