#include "triggers/sampling/arch.h"

#ifdef __x86_64__

#include <string.h>

#include "triggers/base/memory.h"

#define PERF_PC_WORD 8

/* ax, bx, cx, dx, si, di, bp, sp and ip; then r8 to r15. */
const uint64_t arch_perf_register_mask = 0xff01ff;

static struct registers from_dwarf_order(uint64_t pc, const uint64_t *values, size_t count)
{
    struct registers registers = {.pc = pc, .known = (UINT64_C(1) << count) - 1};

    memcpy(registers.dwarf, values, count * sizeof(*values));
    return registers;
}

struct registers arch_registers_from_perf(const uint64_t *words)
{
    static const uint8_t places[] = {0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16};
    uint64_t values[COUNT_OF(places)];

    for (size_t i = 0; i < COUNT_OF(places); i++)
        values[i] = words[places[i]];
    return from_dwarf_order(words[PERF_PC_WORD], values, COUNT_OF(values));
}

struct registers arch_registers_from_ptrace(const struct user_regs_struct *user)
{
    const uint64_t values[] = {user->rax, user->rdx, user->rcx, user->rbx, user->rsi, user->rdi,
                               user->rbp, user->rsp, user->r8,  user->r9,  user->r10, user->r11,
                               user->r12, user->r13, user->r14, user->r15};

    return from_dwarf_order(user->rip, values, COUNT_OF(values));
}

#endif
