#include "probes/families/fn/symbols.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/families/fn/chosen.h"
#include "probes/families/fn/names.h"

struct file {
    const char *bytes;
    size_t size;
};

struct symbol_table {
    const ElfW(Sym) * symbols;
    size_t count; /* 0 if there is none */
    const char *strings;
    size_t string_bytes;
};

/* NULL unless all of it is in the file. */
static const void *part(const struct file *file, uint64_t offset, uint64_t size)
{
    return offset <= file->size && size <= file->size - offset ? file->bytes + offset : NULL;
}

static bool holds(const struct file *file, uint64_t offset, const void *loaded, size_t size)
{
    const void *stored = part(file, offset, size);

    return stored && memcmp(stored, loaded, size) == 0;
}

/* The file may have been replaced since it was loaded. Its notes hold its build ID. */
static bool is_loaded_file(const struct file *file, const struct dl_phdr_info *module)
{
    const ElfW(Ehdr) *header = part(file, 0, sizeof(*header));
    bool is_same = header && holds(file, header->e_phoff, module->dlpi_phdr,
                                   module->dlpi_phnum * sizeof(ElfW(Phdr)));

    for (size_t i = 0; is_same && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *note = &module->dlpi_phdr[i];

        if (note->p_type == PT_NOTE && note->p_memsz != 0)
            is_same = holds(file, note->p_offset, (const void *)(module->dlpi_addr + note->p_vaddr),
                            note->p_filesz);
    }
    return is_same;
}

static struct symbol_table find_table(const struct file *file, uint32_t type)
{
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)file->bytes;
    const ElfW(Shdr) *sections = part(file, header->e_shoff, header->e_shnum * sizeof(*sections));

    for (size_t i = 0; sections && i < header->e_shnum; i++) {
        if (sections[i].sh_type != type || sections[i].sh_link >= header->e_shnum)
            continue;

        const ElfW(Shdr) *strings = &sections[sections[i].sh_link];
        const struct symbol_table table = {part(file, sections[i].sh_offset, sections[i].sh_size),
                                           sections[i].sh_size / sizeof(ElfW(Sym)),
                                           part(file, strings->sh_offset, strings->sh_size),
                                           strings->sh_size};

        if (table.symbols && table.strings && table.string_bytes != 0 &&
            table.strings[table.string_bytes - 1] == '\0')
            return table;
    }
    return (struct symbol_table){0};
}

static const char *name_of(const struct symbol_table *table, size_t index)
{
    const size_t offset = table->symbols[index].st_name;

    return offset < table->string_bytes ? table->strings + offset : "";
}

static bool is_instrumented(const struct symbol_table *dynamic)
{
    for (size_t i = 0; i < dynamic->count; i++) {
        if (dynamic->symbols[i].st_shndx == SHN_UNDEF &&
            strcmp(name_of(dynamic, i), "__cyg_profile_func_enter") == 0)
            return true;
    }
    return false;
}

static void choose_in(const struct file *file, uintptr_t bias)
{
    const struct symbol_table dynamic = find_table(file, SHT_DYNSYM);

    if (!is_instrumented(&dynamic))
        return;

    const struct symbol_table full = find_table(file, SHT_SYMTAB);
    const struct symbol_table *table = full.count != 0 ? &full : &dynamic;
    demangler *const demangle = names_find_demangler();
    char name[FUNCTION_NAME_BYTES];

    for (size_t i = 0; i < table->count; i++) {
        const ElfW(Sym) *symbol = &table->symbols[i];

        if (ELF32_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF)
            continue;
        names_of_function(name_of(table, i), demangle, name);
        chosen_consider(bias + symbol->st_value, name);
    }
}

void symbols_choose(const struct dl_phdr_info *module)
{
    const char *path = module->dlpi_name[0] != '\0' ? module->dlpi_name : "/proc/self/exe";
    /* The vDSO has a name, but no file. */
    const int fd = strchr(path, '/') ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    struct stat status;

    if (fd < 0)
        return;

    const size_t size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    const struct file file = {bytes, size};

    close(fd);
    if (bytes == MAP_FAILED)
        return;
    if (is_loaded_file(&file, module))
        choose_in(&file, module->dlpi_addr);
    munmap(bytes, size);
}
