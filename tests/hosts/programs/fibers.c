/* Switches between fibers inside spans, which end out of order. The last one gets stuck. */
#include <sys/mman.h>
#include <ucontext.h>

#include "host.h"

#define FIBERS 3
#define STACK_BYTES ((size_t)32 << 10)
#define ROUNDS 100

static ucontext_t scheduler, fibers[FIBERS];

static void run(int self)
{
    for (int round = 0; round < ROUNDS; round++) {
        SLOWTRAP_SCOPE(quick, self);
        swapcontext(&fibers[self], &scheduler);
    }
    if (self == 1) {
        SLOWTRAP_SCOPE(stuck, self);
        swapcontext(&fibers[self], &scheduler);
    } else {
        SLOWTRAP_SCOPE(planted, self);
        swapcontext(&fibers[self], &scheduler);
        sleep_ms(PLANTED_MS);
    }
}

/* A stack with nothing readable on either side. */
static void create(int index)
{
    char *block = mmap(NULL, 3 * STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(mprotect(block + STACK_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) == 0);
    getcontext(&fibers[index]);
    fibers[index].uc_stack = (stack_t){.ss_sp = block + STACK_BYTES, .ss_size = STACK_BYTES};
    fibers[index].uc_link = &scheduler;
    makecontext(&fibers[index], (void (*)(void))run, 1, index);
}

int main(void)
{
    for (int i = 0; i < FIBERS; i++)
        create(i);
    for (int turn = 0; turn < (ROUNDS + 1) * FIBERS; turn++)
        swapcontext(&scheduler, &fibers[turn % FIBERS]);
    swapcontext(&scheduler, &fibers[0]);
    swapcontext(&scheduler, &fibers[2]);
    await_test();
    swapcontext(&scheduler, &fibers[1]);
}
