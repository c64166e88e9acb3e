/*
 * Marks the segment when the host ends on purpose but runs no destructor, so that the monitor does
 * not take that for a crash. Only the shared library has these wrappers.
 *
 * Each is exported under libc's version, but not as the default: the linker passes them over, so no
 * program depends on them, and the loader binds to them wherever this library precedes libc.
 *
 * A child of vfork() shares its parent's segment and must not mark it. Only in a process that has
 * called vfork() does a wrapper make a system call, getpid(), to tell the two apart.
 */
#include <alloca.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "libc/versions.h"
#include "probes/families/resolve.h"
#include "tracker/common/leaving.h"
#include "tracker/host.h"
#include "tracker/record/subject.h"

#ifndef FAMILY_VERSIONS_execveat /* before glibc 2.34 */
#define FAMILY_VERSIONS_execveat(each, ...)
#define NEXT_execveat NEXT_execve
#endif

/* clang-format off */
#define PASSED_ON(each) \
    FAMILY_VERSIONS__exit(each, _exit) \
    FAMILY_VERSIONS__Exit(each, _Exit) \
    FAMILY_VERSIONS_daemon(each, daemon) \
    FAMILY_VERSIONS_vfork(each, vfork) \
    FAMILY_VERSIONS_execv(each, execv) \
    FAMILY_VERSIONS_execve(each, execve) \
    FAMILY_VERSIONS_execveat(each, execveat) \
    FAMILY_VERSIONS_execvp(each, execvp) \
    FAMILY_VERSIONS_execvpe(each, execvpe) \
    FAMILY_VERSIONS_fexecve(each, fexecve)
#define WITH_LISTS(each) \
    FAMILY_VERSIONS_execl(each, execl) \
    FAMILY_VERSIONS_execle(each, execle) \
    FAMILY_VERSIONS_execlp(each, execlp)
/* clang-format on */

#define INDEX(id, name, binding, version, function) NEXT_##function,
#define SYMBOL(id, name, binding, version, function) {NULL, name, version},
#define EXPORT(id, name, binding, version, function) \
    __asm__(".symver slowtrap_wrap_" #function ", " name "@" version);
#define WRAPPER __attribute__((visibility("default")))

enum next {
    PASSED_ON(INDEX) NEXT_COUNT
};

static struct family_symbol next_symbols[NEXT_COUNT] = {PASSED_ON(SYMBOL)};
static int32_t vforked_in_pid;
static bool had_variable;

/* Every sanitizer has this function, and an _exit() of its own that goes straight to the kernel. */
/* NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*) */
extern void __sanitizer_print_stack_trace(void) __attribute__((weak));

/* Before recording starts. If libc comes first, only a plugin with RTLD_DEEPBIND gets here. */
__attribute__((constructor(101))) static void resolve(void)
{
    family_resolve(next_symbols, NEXT_COUNT);
    host.marks_endings = family_symbol_address(&next_symbols[NEXT__exit]) != NULL;
    if (!host.marks_endings)
        family_resolve_from_start(next_symbols, NEXT_COUNT);
    if (__sanitizer_print_stack_trace)
        host.marks_endings = false;
}

__attribute__((constructor)) static void note_environment(void)
{
    had_variable = secure_getenv("SLOWTRAP") != NULL;
}

/* Only for `environ`: an `envp` may be unreadable, which the call must answer with EFAULT. */
static uint32_t mark_for_own_environment(void)
{
    return had_variable && !secure_getenv("SLOWTRAP") ? LEAVING_UNWATCHED : LEAVING_PLAINLY;
}

static void *next(enum next index)
{
    if (!family_symbol_address(&next_symbols[index]))
        resolve();
    return family_symbol_address(&next_symbols[index]);
}

static bool owns_segment(void)
{
    return host.recording && (load_relaxed(&vforked_in_pid) != host.pid || getpid() == host.pid);
}

/* Returns the process that now counts as leaving, or 0. */
static int32_t begin_leaving(uint32_t mark)
{
    if (!owns_segment())
        return 0;
    add_relaxed(&host.header->leaving, mark);
    return host.pid;
}

/* The call has failed, or has returned in daemon()'s child, which has a segment of its own. */
static int stay(int32_t leaving_pid, uint32_t mark, int result)
{
    if (leaving_pid != 0 && leaving_pid == host.pid)
        __atomic_fetch_sub(&host.header->leaving, mark, __ATOMIC_RELAXED);
    return result;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): lists cannot take more parentheses. */
#define WRAP_EXIT(function)                             \
    WRAPPER void slowtrap_wrap_##function(int status);  \
    void slowtrap_wrap_##function(int status)           \
    {                                                   \
        if (owns_segment())                             \
            store_release(&host.header->exited, 1);     \
        ((void (*)(int))next(NEXT_##function))(status); \
    }

#define WRAP_LEAVING(function, how, parameters, arguments)                                   \
    WRAPPER int slowtrap_wrap_##function parameters;                                         \
    int slowtrap_wrap_##function parameters                                                  \
    {                                                                                        \
        const uint32_t mark = how;                                                           \
        const int32_t leaving_pid = begin_leaving(mark);                                     \
        return stay(leaving_pid, mark, ((int(*) parameters)next(NEXT_##function))arguments); \
    }

/* The list is gathered on the stack, since a child of vfork() must not allocate. */
#define WRAP_LIST(function, call)                                                   \
    WRAPPER int slowtrap_wrap_##function(const char *path, const char *first, ...); \
    int slowtrap_wrap_##function(const char *path, const char *first, ...)          \
    {                                                                               \
        va_list rest;                                                               \
        va_start(rest, first);                                                      \
        char **argv = alloca(list_length(first, &rest) * sizeof(*argv));            \
        copy_list(argv, first, &rest);                                              \
        const int result = call;                                                    \
        va_end(rest);                                                               \
        return result;                                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* With its final NULL. */
static size_t list_length(const char *first, va_list *rest)
{
    size_t length = 1;
    va_list copy;

    va_copy(copy, *rest);
    for (const char *word = first; word; word = va_arg(copy, const char *))
        length++;
    va_end(copy);
    return length;
}

static void copy_list(char **argv, const char *first, va_list *rest)
{
    for (*argv = (char *)(uintptr_t)first; *argv;)
        *++argv = va_arg(*rest, char *);
}

typedef char *const *words;

WRAP_EXIT(_exit)
WRAP_EXIT(_Exit)
WRAP_LEAVING(daemon, LEAVING_PLAINLY, (int nochdir, int noclose), (nochdir, noclose))
WRAP_LEAVING(execv, mark_for_own_environment(), (const char *path, words argv), (path, argv))
WRAP_LEAVING(execvp, mark_for_own_environment(), (const char *file, words argv), (file, argv))
WRAP_LEAVING(execve, LEAVING_PLAINLY, (const char *path, words argv, words envp),
             (path, argv, envp))
WRAP_LEAVING(execvpe, LEAVING_PLAINLY, (const char *file, words argv, words envp),
             (file, argv, envp))
WRAP_LEAVING(fexecve, LEAVING_PLAINLY, (int fd, words argv, words envp), (fd, argv, envp))
WRAP_LEAVING(execveat, LEAVING_PLAINLY,
             (int fd, const char *path, words argv, words envp, int flags),
             (fd, path, argv, envp, flags))
WRAP_LIST(execl, slowtrap_wrap_execv(path, argv))
WRAP_LIST(execlp, slowtrap_wrap_execvp(path, argv))
WRAP_LIST(execle, slowtrap_wrap_execve(path, argv, va_arg(rest, words)))

void *endings_note_vfork(void);
void *endings_note_vfork(void)
{
    store_relaxed(&vforked_in_pid, host.pid);
    slowtrap_private_offer.may_be_vfork_child = true;
    return next(NEXT_vfork);
}

/* This wrapper must keep no frame: the child would overwrite it under the parent. */
/* clang-format off */
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl slowtrap_wrap_vfork\n"
        ".type slowtrap_wrap_vfork, %function\n"
        "slowtrap_wrap_vfork:\n"
        ARCH_JUMP_TO_RESULT_OF(endings_note_vfork)
        ".size slowtrap_wrap_vfork, . - slowtrap_wrap_vfork\n"
        ".popsection");
/* clang-format on */

PASSED_ON(EXPORT)
WITH_LISTS(EXPORT)
