/*
 * Notes what the monitor could no longer find out by the time it looks: the libraries that are
 * about to be closed, and the new names of threads. Exported as in wrappers.c. No system call.
 */
#include <pthread.h>
#include <sys/prctl.h>

#include "libc/versions.h"
#include "probes/families/resolve.h"
#include "tracker/host.h"
#include "tracker/setup/lock.h"
#include "tracker/setup/modules.h"
#include "tracker/setup/threads.h"

/* Before glibc 2.34 these two are in other libraries. */
#ifndef FAMILY_VERSIONS_dlclose
#define FAMILY_VERSIONS_dlclose(each, ...)
#define FAMILY_VERSIONS_pthread_setname_np(each, ...)
#endif

#define SYMBOL(id, name, binding, version)                           \
    static struct family_symbol symbol_##id = {NULL, name, version}; \
    __attribute__((constructor(101))) static void resolve_##id(void) \
    {                                                                \
        next(&symbol_##id);                                          \
    }                                                                \
    __asm__(".symver slowtrap_wrap_" #id ", " name "@" version);

/* NOLINTBEGIN(bugprone-macro-parentheses): lists cannot take more parentheses. */
#define WRAP(id, name, binding, version, parameters, call, ...)               \
    SYMBOL(id, name, binding, version)                                        \
    __attribute__((visibility("default"))) int slowtrap_wrap_##id parameters; \
    int slowtrap_wrap_##id parameters                                         \
    {                                                                         \
        return call(next(&symbol_##id), __VA_ARGS__);                         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

static void *next(struct family_symbol *symbol)
{
    if (!family_symbol_address(symbol))
        family_resolve(symbol, 1);
    if (!family_symbol_address(symbol))
        family_resolve_from_start(symbol, 1);
    return family_symbol_address(symbol);
}

static void note_modules(void)
{
    if (!host.recording)
        return;
    setup_lock();
    modules_refresh();
    setup_unlock();
}

/* Afterwards too, since the next library may get the same address. */
__attribute__((unused)) static int close_library(int (*real)(void *), void *library)
{
    note_modules();

    const int result = real(library);

    note_modules();
    return result;
}

/* The kernel's name for a thread's CPU clock is made of its ID, which glibc has no call for. */
static void note_name(pthread_t thread, const char *name)
{
    const int clock_kind_bits = 3;
    clockid_t clock;

    if (host.recording && pthread_getcpuclockid(thread, &clock) == 0)
        threads_rename(~clock >> clock_kind_bits, name);
}

__attribute__((unused)) static int name_thread(int (*real)(pthread_t, const char *),
                                               pthread_t thread, const char *name)
{
    const int result = real(thread, name);

    if (result == 0)
        note_name(thread, name);
    return result;
}

static int control(int (*real)(int, ...), int option, unsigned long a, unsigned long b,
                   unsigned long c, unsigned long d)
{
    const int result = real(option, a, b, c, d);

    if (result == 0 && option == PR_SET_NAME)
        note_name(pthread_self(), (const char *)a);
    return result;
}

/* clang-format off */
FAMILY_VERSIONS_dlclose(WRAP, (void *library), close_library, library)
FAMILY_VERSIONS_pthread_setname_np(WRAP, (pthread_t thread, const char *name),
                                   name_thread, thread, name)
FAMILY_VERSIONS_prctl(WRAP, (int option, unsigned long a, unsigned long b, unsigned long c,
                             unsigned long d), control, option, a, b, c, d)
#ifdef FAMILY_VERSIONS___prctl_time64
FAMILY_VERSIONS___prctl_time64(WRAP, (int option, unsigned long a, unsigned long b, unsigned long c,
                                      unsigned long d), control, option, a, b, c, d)
#endif
