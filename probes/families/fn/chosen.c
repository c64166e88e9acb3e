#include "probes/families/fn/chosen.h"

#include <string.h>

#include "tracker/common/layout.h"

/* Half of a process's probes, so that "fn.*" leaves room for the others. */
#define MAX_NAMES (MAX_PROBES / 2)
#define MAX_ADDRESSES (CHOSEN_SLOTS / 2)

struct chosen chosen;

static struct named_probe {
    struct slowtrap_probe probe;
    char name[PROBE_NAME_BYTES];
} named[MAX_NAMES];
static uint32_t name_count, address_count;

/* Overloads, a template's instances and static functions of one name share a probe. */
static struct named_probe *find_name(const char *name)
{
    struct named_probe *entry = named;

    while (entry < named + name_count && strcmp(entry->name, name) != 0)
        entry++;
    return entry;
}

void chosen_consider(uintptr_t address, const char *name)
{
    const uint32_t slot = chosen_slot(address);

    if (chosen.probes[slot] || !slowtrap_private_wants(name))
        return;

    struct named_probe *entry = find_name(name);

    if (entry == named + MAX_NAMES || strlen(name) >= PROBE_NAME_BYTES ||
        (chosen.addresses[slot] == 0 && address_count == MAX_ADDRESSES)) {
        slowtrap_private_refuse();
        return;
    }
    if (entry == named + name_count) {
        name_count++;
        memcpy(entry->name, name, strlen(name) + 1);
        entry->probe = (struct slowtrap_probe)FAMILY_PROBE(entry->name, NULL);
        slowtrap_private_register(&entry->probe, 1);
    }
    address_count += chosen.addresses[slot] == 0;
    store_relaxed(&chosen.addresses[slot], address);
    store_release(&chosen.probes[slot], &entry->probe); /* pairs with probe_of() */
}

void chosen_forget(uintptr_t start, uintptr_t end)
{
    for (uint32_t i = 0; i < CHOSEN_SLOTS; i++) {
        if (chosen.addresses[i] >= start && chosen.addresses[i] < end && chosen.probes[i])
            store_relaxed(&chosen.probes[i], NULL);
    }
}
