#include "triggers/stacks/arch.h"

#ifdef __x86_64__

#include <string.h>

const unsigned arch_stack_pointer = 7;
const unsigned arch_frame_pointer = 6;
const unsigned arch_red_zone_bytes = 128;
const unsigned arch_return_address_offset = 8;

#define PROLOGUE_BYTES 96
#define LONGEST_INSTRUCTION_BYTES 15

/* Returns the length of a push or of a move between registers, and 0 for all else. */
static size_t skip_instruction(const uint8_t *code, uint64_t *pushed_bytes)
{
    const size_t prefix = (code[0] & 0xf0) == 0x40 ? 1 : 0; /* REX */
    if ((code[prefix] & 0xf8) == 0x50) {
        *pushed_bytes += 8;
        return prefix + 1;
    }
    return code[prefix] == 0x89 && code[prefix + 1] >= 0xc0 ? prefix + 2 : 0;
}

uint64_t arch_frame_size(const struct elf_file *file, uint64_t function)
{
    uint8_t code[PROLOGUE_BYTES + LONGEST_INSTRUCTION_BYTES] = {0};
    if (!elf_file_read(file, function, code, PROLOGUE_BYTES))
        return 0;
    const uint8_t *at = memmem(code, PROLOGUE_BYTES, "\x48\x89\xe5", 3); /* mov %rsp,%rbp */
    if (!at)
        return 0;
    uint64_t size = 0;
    for (size_t length; (length = skip_instruction(at, &size)) > 0;)
        at += length;
    uint32_t locals = 0;
    if (memcmp(at, "\x48\x83\xec", 3) == 0) /* sub $BYTE,%rsp */
        locals = at[3];
    else if (memcmp(at, "\x48\x83\xc4\x80", 4) == 0) /* add $-128,%rsp */
        locals = 128;
    else if (memcmp(at, "\x48\x81\xec", 3) == 0) /* sub $WORD,%rsp */
        memcpy(&locals, at + 3, sizeof(locals));
    return size + locals;
}

/* An entry of the procedure linkage table: [endbr64] [bnd] jmp *OFFSET(%rip). */
static bool is_stub(const uint8_t *code)
{
    if (memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0)
        code += 4;
    if (code[0] == 0xf2)
        code++;
    return code[0] == 0xff && code[1] == 0x25;
}

bool arch_call_target(const struct elf_file *file, uint64_t return_address, uint64_t *target)
{
    uint8_t call[5];
    uint8_t callee[8];
    int32_t distance;
    if (!elf_file_read(file, return_address - sizeof(call), call, sizeof(call)) || call[0] != 0xe8)
        return false;
    memcpy(&distance, call + 1, sizeof(distance));
    *target = return_address + (uint64_t)distance;
    return elf_file_read(file, *target, callee, sizeof(callee)) && !is_stub(callee);
}

#endif
