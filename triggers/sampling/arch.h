/* The registers of a running thread, as the kernel hands them over. */
#ifndef TRIGGERS_SAMPLING_ARCH_H
#define TRIGGERS_SAMPLING_ARCH_H

#include <sys/user.h>

#include "tracker/common/registers.h"
#include "triggers/stacks/arch.h"

/* For `sample_regs_user`. */
extern const uint64_t arch_perf_register_mask;

/* From a word for each bit of the mask. */
struct registers arch_registers_from_perf(const uint64_t *words);

struct registers arch_registers_from_ptrace(const struct user_regs_struct *user);

#endif
