/*
 * pthread_getattr_np() calls malloc(), and a thread's first probe may come from inside the
 * allocator or from a signal handler. So the bounds are taken from where glibc keeps them.
 */
#include "tracker/setup/stack_bounds.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tracker/arch/arch.h"

#define LARGEST_ASSUMED_STACK_BYTES (64U << 20)
#define PAGE_BYTES 4096U
#define DESCRIPTOR_BYTES 2048U /* the part of a thread's descriptor that is searched */

extern void *__libc_stack_end; /* NOLINT(*-reserved-identifier,cert-dcl*): glibc's name */

/* The kernel keeps other mappings out of the range that the limit allows the stack. */
static struct stack_bounds main_stack(void)
{
    const uintptr_t high = (uintptr_t)__libc_stack_end;
    uintptr_t bytes = LARGEST_ASSUMED_STACK_BYTES;
    struct rlimit limit;

    if (getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur < bytes)
        bytes = (uintptr_t)limit.rlim_cur;
    return (struct stack_bounds){high - bytes, high};
}

/*
 * glibc puts a thread's descriptor at the top of its stack block, and the block's address and size
 * side by side in the descriptor. No other two words there span a range that ends just above it.
 */
__attribute__((no_sanitize("address", "thread"))) static struct stack_bounds created_stack(void)
{
    const uintptr_t self = (uintptr_t)pthread_self();
    const uintptr_t *words = (const uintptr_t *)self;

    for (size_t i = 0; i + 1 < DESCRIPTOR_BYTES / sizeof(*words); i++) {
        const uintptr_t block = words[i];
        const uintptr_t end = block + words[i + 1];

        if (block >= PAGE_BYTES && block < self && self - block >= PAGE_BYTES &&
            words[i + 1] < block && end > (uintptr_t)&words[i + 1] &&
            end - self <= ARCH_THREAD_TOP_BYTES)
            return (struct stack_bounds){block, self};
    }
    return (struct stack_bounds){0, 0};
}

/* The first thread of a forked child runs on the stack of whichever thread forked. */
struct stack_bounds stack_bounds_find(void)
{
    const struct stack_bounds bounds = main_stack();

    if (gettid() == getpid() && stack_holds(&bounds, (uintptr_t)__builtin_frame_address(0)))
        return bounds;
    return created_stack();
}
