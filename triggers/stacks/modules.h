/* Finds the module that holds an address. */
#ifndef TRIGGERS_STACKS_MODULES_H
#define TRIGGERS_STACKS_MODULES_H

#include "triggers/stacks/stacks.h"

/* NULL if there is none. */
const struct module *module_at(const struct module_list *list, uint64_t address);

#endif
