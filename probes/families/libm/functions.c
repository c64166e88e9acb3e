/*
 * The libm family: the functions that can take real time, each in its three precisions.
 * Values have the names of the manual pages; a complex one is recorded as its two parts.
 */
#include "libm/versions.h"
#include "probes/families/wrap.h"

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */

#define WRAP(f, ...) FAMILY_FUNCTION(f, "libm." #f, __VA_ARGS__)
#define PARTS(z) __real__ z, __imag__ z

/* Signatures: the result, the parameters, the arguments passed on, the values and their names. */
#define X(f, T)         WRAP(f, T, (T x), (x), (x), ("x"))
#define X_Y(f, T)       WRAP(f, T, (T x, T y), (x, y), (x, y), ("x", "y"))
#define Y_X(f, T)       WRAP(f, T, (T y, T x), (y, x), (y, x), ("y", "x"))
#define N_X(f, T)       WRAP(f, T, (int n, T x), (n, x), (n, x), ("n", "x"))
#define SINCOS(f, T)    WRAP(f, void, (T x, T *sin, T *cos), (x, sin, cos), (x), ("x"))
#define REMQUO(f, T)    WRAP(f, T, (T x, T y, int *quo), (x, y, quo), (x, y), ("x", "y"))
#define LGAMMA_R(f, T)  WRAP(f, T, (T x, int *signp), (x, signp), (x), ("x"))
#define Z(f, T)         WRAP(f, T _Complex, (T _Complex z), (z), (PARTS(z)), ("z_real", "z_imag"))
#define Z_TO_REAL(f, T) WRAP(f, T, (T _Complex z), (z), (PARTS(z)), ("z_real", "z_imag"))
#define CPOW(f, T)      WRAP(f, T _Complex, (T _Complex x, T _Complex z), (x, z), \
                             (PARTS(x), PARTS(z)), ("x_real", "x_imag", "z_real", "z_imag"))

/* NOLINTEND(bugprone-macro-parentheses) */

#include "probes/families/libm/table.h"
