/* Finds the functions that a program would have reached without the preload library. */
#ifndef PROBES_FAMILIES_RESOLVE_H
#define PROBES_FAMILIES_RESOLVE_H

#include <stddef.h>

struct family_symbol {
    void *address; /* NULL until resolved; then it never changes */
    const char *name;
    const char *version;
};

/*
 * Gives each unresolved symbol its first definition after this library, in the loader's order.
 * Allocates nothing and leaves dlerror() alone. Threads may call it at the same time.
 */
void family_resolve(struct family_symbol *symbols, size_t count);

/* The same for a preloaded library, even while a sanitizer that wraps libc is setting itself up. */
void family_resolve_early(struct family_symbol *symbols, size_t count);

/* The same from the first object on, for a library that comes after the one that it wraps. */
void family_resolve_from_start(struct family_symbol *symbols, size_t count);

/* Relaxed: the address is of code that the loader had finished with before any constructor ran. */
static inline void *family_symbol_address(const struct family_symbol *symbol)
{
    return __atomic_load_n(&symbol->address, __ATOMIC_RELAXED);
}

#endif
