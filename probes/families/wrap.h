/*
 * Turns one line of a family's table into a probe and its wrappers.
 *
 * Each version of a symbol gets a wrapper that is exported under that version and goes on to that
 * version, so a program keeps the behaviour that it was linked for. The versions are those of the
 * compiler's own libraries: include the family's generated "FAMILY/versions.h".
 *
 * The linker gathers probes and symbols into two arrays, so a table is written and expanded once.
 */
#ifndef PROBES_FAMILIES_WRAP_H
#define PROBES_FAMILIES_WRAP_H

#include "probes/families/resolve.h"
#include "probes/family.h"

/*
 * Resolves the family's symbols and registers its probes. Runs as a constructor, or in a wrapper
 * that another library's constructor reaches first. Set-up context; may be called again.
 */
void family_load(void);

/* The stated alignment stops the compiler from raising it, which would leave gaps in the array. */
#define FAMILY_ELEMENT(type, array) \
    static type __attribute__((section(#array), used, aligned(__alignof__(type))))

#define FAMILY_LIST(...) __VA_ARGS__

/* NOLINTBEGIN(bugprone-macro-parentheses): types and lists cannot take more parentheses. */

/*
 * Wraps `function`. The last four arguments are lists in parentheses, for example
 *     FAMILY_FUNCTION(jn, "libm.jn", double, (int n, double x), (n, x), (n, x), ("n", "x"))
 */
#define FAMILY_FUNCTION(function, probe_name, result, parameters, arguments, values, value_names) \
    FAMILY_ELEMENT(struct slowtrap_probe, family_probes)                                          \
    slowtrap_impl_probe_##function = FAMILY_PROBE(probe_name, FAMILY_LIST value_names);           \
                                                                                                  \
    __attribute__((noinline)) static result slowtrap_wrap_##function(                             \
        FAMILY_LIST parameters, const struct family_symbol *symbol)                               \
    {                                                                                             \
        if (!family_symbol_address(symbol))                                                       \
            family_load();                                                                        \
        SLOWTRAP_SCOPE(function, FAMILY_LIST values);                                             \
        return ((result(*) parameters)family_symbol_address(symbol))arguments;                    \
    }                                                                                             \
    FAMILY_VERSIONS_##function(FAMILY_ENTRY_POINT, function, result, parameters, arguments)

/* What programs call. It leaves by a tail jump (but for long double under clang). */
#define FAMILY_ENTRY_POINT(id, name, binding, version, function, result, parameters, arguments) \
    FAMILY_ELEMENT(struct family_symbol, family_symbols) symbol_##id = {NULL, name, version};   \
                                                                                                \
    __attribute__((visibility("default"))) result slowtrap_wrap_##id parameters                 \
    {                                                                                           \
        void *const real = family_symbol_address(&symbol_##id);                                 \
        if (__builtin_expect(!real || slowtrap_impl_on(SLOWTRAP_HANDLE(function)), 0))          \
            return slowtrap_wrap_##function(FAMILY_LIST arguments, &symbol_##id);               \
        return ((result(*) parameters)real)arguments;                                           \
    }                                                                                           \
    __asm__(".symver slowtrap_wrap_" #id ", " name binding version);

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
