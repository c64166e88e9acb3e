/* Sets a family up. Each preload library has its own copy of this, and of the two arrays. */
#include <errno.h>

#include "probes/families/entry.h"

#pragma GCC visibility push(hidden)
extern struct family_symbol __start_family_symbols[], __stop_family_symbols[];
extern struct slowtrap_probe __start_family_probes[], __stop_family_probes[];
#pragma GCC visibility pop

void family_resolve_all(void)
{
    family_resolve_early(__start_family_symbols,
                         (size_t)(__stop_family_symbols - __start_family_symbols));
}

/* Nobody waits: a thread that arrives during another's set-up resolves too, and goes on untimed. */
__attribute__((constructor)) void family_load(void)
{
    static bool registered;
    const int saved_errno = errno;

    family_resolve_all();
    if (!__atomic_exchange_n(&registered, true, __ATOMIC_RELAXED))
        slowtrap_private_register(__start_family_probes,
                                  (size_t)(__stop_family_probes - __start_family_probes));
    errno = saved_errno;
}
