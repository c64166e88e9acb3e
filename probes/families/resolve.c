/*
 * Reads the symbol tables of the loaded objects, because dlvsym(RTLD_NEXT) would change the host:
 * it discards a pending dlerror(), it may allocate, and it passes over an unversioned definition,
 * such as a vendor's faster sin(), that the loader would have bound.
 */
#include "probes/families/resolve.h"

#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/auxv.h>

#define VERSION_INDEX_MASK 0x7fffU

/* The dynamic tables of one object. Those that it lacks are NULL. */
struct object {
    uintptr_t base;
    const ElfW(Sym) * symbols;
    const char *strings;
    const uint32_t *gnu_hash;
    const uint32_t *sysv_hash;
    const ElfW(Versym) * version_indexes;
    const ElfW(Verdef) * versions;
};

struct search {
    struct family_symbol *symbols;
    size_t count;
    bool past_this_library;
};

struct index_range {
    uint32_t first;
    uint32_t end;
};

/* A sanitizer's strcmp() may not be ready. */
static bool is_same(const char *a, const char *b)
{
    while (*a != '\0' && *a == *b) {
        a++;
        b++;
    }
    return *a == *b;
}

static const ElfW(Dyn) * dynamic_section(const struct dl_phdr_info *info)
{
    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return (const ElfW(Dyn) *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
    return NULL;
}

/* The loader has turned some entries into addresses, and left others as offsets. */
static const void *table(const ElfW(Dyn) * entry, uintptr_t base, ElfW(Sword) tag)
{
    for (; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0));
    return NULL;
}

/* The run of symbols that share the name's bucket. */
static struct index_range gnu_hash_candidates(const uint32_t *header, const char *name)
{
    const uint32_t bucket_count = header[0], first_hashed = header[1], bloom_words = header[2];
    const uint32_t *buckets = header + 4 + bloom_words * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
    const uint32_t *chain = buckets + bucket_count;
    uint32_t hash = 5381;

    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    const uint32_t first = bucket_count ? buckets[hash % bucket_count] : 0;
    if (first == STN_UNDEF)
        return (struct index_range){0, 0};

    uint32_t last = first;
    while (!(chain[last - first_hashed] & 1))
        last++;
    return (struct index_range){first, last + 1};
}

/* An object with only the old kind of table is rare enough to be searched whole. */
static struct index_range candidates(const struct object *object, const char *name)
{
    if (object->gnu_hash)
        return gnu_hash_candidates(object->gnu_hash, name);
    return (struct index_range){0, object->sysv_hash ? object->sysv_hash[1] : 0};
}

/* As in the loader, a definition without a version serves any. */
static bool serves_version(const struct object *object, uint32_t symbol_index, const char *wanted)
{
    if (!object->version_indexes || !object->versions)
        return true;
    const uint32_t index = object->version_indexes[symbol_index] & VERSION_INDEX_MASK;
    if (index <= VER_NDX_GLOBAL)
        return true;

    const ElfW(Verdef) *version = object->versions;
    while (version->vd_ndx != index) {
        if (!version->vd_next)
            return false;
        version = (const void *)((const char *)version + version->vd_next);
    }
    const ElfW(Verdaux) *name = (const void *)((const char *)version + version->vd_aux);
    return is_same(object->strings + name->vda_name, wanted);
}

/* An indirect function picks the code for this processor. Those of ARM want the capabilities. */
static void *address_of(const struct object *object, const ElfW(Sym) * symbol)
{
    void *const address = (void *)(object->base + symbol->st_value);

    if (ELF32_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
    return address;
}

static void resolve_in(const struct object *object, struct family_symbol *wanted)
{
    const struct index_range range = candidates(object, wanted->name);

    for (uint32_t i = range.first; i < range.end; i++) {
        const ElfW(Sym) *symbol = &object->symbols[i];

        if (symbol->st_shndx != SHN_UNDEF && ELF32_ST_BIND(symbol->st_info) != STB_LOCAL &&
            is_same(object->strings + symbol->st_name, wanted->name) &&
            serves_version(object, i, wanted->version)) {
            __atomic_store_n(&wanted->address, address_of(object, symbol), __ATOMIC_RELAXED);
            return;
        }
    }
}

static void search_tables(struct search *search, const ElfW(Dyn) * dynamic, uintptr_t base)
{
    if (!dynamic || !search->past_this_library) {
        search->past_this_library |= dynamic == _DYNAMIC;
        return;
    }
    const struct object object = {
        .base = base,
        .symbols = table(dynamic, base, DT_SYMTAB),
        .strings = table(dynamic, base, DT_STRTAB),
        .gnu_hash = table(dynamic, base, DT_GNU_HASH),
        .sysv_hash = table(dynamic, base, DT_HASH),
        .version_indexes = table(dynamic, base, DT_VERSYM),
        .versions = table(dynamic, base, DT_VERDEF),
    };
    for (size_t i = 0; object.symbols && object.strings && i < search->count; i++)
        if (!family_symbol_address(&search->symbols[i]))
            resolve_in(&object, &search->symbols[i]);
}

static int search_object(struct dl_phdr_info *info, size_t size __attribute__((unused)), void *data)
{
    search_tables(data, dynamic_section(info), info->dlpi_addr);
    return 0;
}

static bool is_complete(const struct search *search)
{
    for (size_t i = 0; i < search->count; i++) {
        if (!family_symbol_address(&search->symbols[i]))
            return false;
    }
    return true;
}

/* It needs no lock: the walk ends at libc, and nothing up to there is ever unloaded. */
void family_resolve_early(struct family_symbol *symbols, size_t count)
{
    struct search search = {.symbols = symbols, .count = count};

    for (const struct link_map *map = _r_debug.r_map; map && !is_complete(&search);
         map = map->l_next)
        search_tables(&search, map->l_ld, map->l_addr);
    if (!is_complete(&search))
        family_resolve(symbols, count);
}

void family_resolve(struct family_symbol *symbols, size_t count)
{
    dl_iterate_phdr(search_object, &(struct search){.symbols = symbols, .count = count});
}

void family_resolve_from_start(struct family_symbol *symbols, size_t count)
{
    dl_iterate_phdr(search_object, &(struct search){symbols, count, .past_this_library = true});
}
