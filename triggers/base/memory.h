/* Allocation for the monitor's side, which ends with a message when memory runs out. */
#ifndef TRIGGERS_BASE_MEMORY_H
#define TRIGGERS_BASE_MEMORY_H

#include <stdarg.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* None of these returns NULL. Release their results with free(). */
void *must_calloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *must_realloc(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *must_strdup(const char *text) __attribute__((returns_nonnull));
char *must_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *must_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* Returns `items` with room for at least `needed` of them, and updates `capacity`. */
void *must_reserve(void *items, size_t *capacity, size_t needed, size_t size)
    __attribute__((returns_nonnull));

#endif
