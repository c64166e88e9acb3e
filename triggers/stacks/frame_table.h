/* A module's call frame information (.eh_frame), and an index of it by address. */
#ifndef TRIGGERS_STACKS_FRAME_TABLE_H
#define TRIGGERS_STACKS_FRAME_TABLE_H

#include "triggers/stacks/elf_file.h"

/* As in .eh_frame_hdr. Both are offsets from the table's `base`. */
struct frame_entry {
    int32_t function;
    int32_t description;
};

/* Addresses are without load bias. */
struct frame_table {
    uint8_t *bytes;
    uint64_t address; /* of bytes[0] */
    size_t size;
    uint64_t base;
    struct frame_entry *entries; /* sorted by function */
    size_t count;
};

/* Leaves the table without entries if the file has no usable information. */
void frame_table_load(struct frame_table *table, const struct elf_file *file);
void frame_table_free(struct frame_table *table);

/* The last entry that starts at or before the address, or NULL. It may end before the address. */
const struct frame_entry *frame_table_find(const struct frame_table *table, uint64_t address);

#endif
