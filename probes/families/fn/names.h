/* Turns a function's symbol into its probe's name. */
#ifndef PROBES_FAMILIES_FN_NAMES_H
#define PROBES_FAMILIES_FN_NAMES_H

#define FUNCTION_NAME_BYTES 512U

/* The C++ runtime's __cxa_demangle(). */
typedef char *demangler(const char *symbol, char *buffer, void *size, int *status);

/* The program's own, or NULL. Valid while the loader's lock is held. */
demangler *names_find_demangler(void);

/*
 * Writes "fn." and the qualified name, without result, template arguments, parameters or a clone's
 * suffix: "fn.servo::Axis::step". Without a demangler, a C++ symbol stays as it is.
 */
void names_of_function(const char *symbol, demangler *demangle, char name[FUNCTION_NAME_BYTES]);

#endif
