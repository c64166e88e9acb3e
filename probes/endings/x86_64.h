/* A wrapper of vfork() must keep no frame: the child would overwrite it under the parent. */
#ifndef PROBES_ENDINGS_X86_64_H
#define PROBES_ENDINGS_X86_64_H

/* Defines a function without arguments that jumps to the address which `choose()` returns. */
/* clang-format off */
#define FRAMELESS_WRAPPER(name, choose) \
    __asm__(".pushsection .text\n" \
            ".globl " #name "\n" \
            ".type " #name ", @function\n" \
            #name ":\n" \
            ".cfi_startproc\n" \
            "endbr64\n" \
            "sub $8, %rsp\n" \
            ".cfi_adjust_cfa_offset 8\n" \
            "call " #choose "\n" \
            "add $8, %rsp\n" \
            ".cfi_adjust_cfa_offset -8\n" \
            "jmp *%rax\n" \
            ".cfi_endproc\n" \
            ".size " #name ", . - " #name "\n" \
            ".popsection");
/* clang-format on */

#endif
