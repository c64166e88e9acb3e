/* Reads a module's symbol table from its file, since static functions are in no loaded one. */
#ifndef PROBES_FAMILIES_FN_SYMBOLS_H
#define PROBES_FAMILIES_FN_SYMBOLS_H

#include <link.h>

/* Considers each function, if the module is instrumented. Needs the set-up lock. */
void symbols_choose(const struct dl_phdr_info *module);

#endif
