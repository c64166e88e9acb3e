/*
 * Unwind tables name these routines only to make the linker fetch an unwinder, which would bring
 * libgcc_s into every host. Nothing calls them: the unwinder that runs has its own.
 */
#include "tracker/arch/arch.h"

#ifdef __arm__

void __aeabi_unwind_cpp_pr0(void);
void __aeabi_unwind_cpp_pr1(void);

__attribute__((visibility("hidden"))) void __aeabi_unwind_cpp_pr0(void)
{
}

__attribute__((visibility("hidden"))) void __aeabi_unwind_cpp_pr1(void)
{
}

#endif
