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

#define LIBM(name, signature) \
    signature(name, double) signature(name##f, float) signature(name##l, long double)

/* NOLINTEND(bugprone-macro-parentheses) */

/* Trigonometric */
LIBM(sin, X)
LIBM(cos, X)
LIBM(tan, X)
LIBM(asin, X)
LIBM(acos, X)
LIBM(atan, X)
LIBM(atan2, Y_X)
LIBM(sincos, SINCOS)

/* Hyperbolic */
LIBM(sinh, X)
LIBM(cosh, X)
LIBM(tanh, X)
LIBM(asinh, X)
LIBM(acosh, X)
LIBM(atanh, X)

/* Exponential and logarithmic */
LIBM(exp, X)
LIBM(exp2, X)
LIBM(exp10, X)
LIBM(expm1, X)
LIBM(log, X)
LIBM(log2, X)
LIBM(log10, X)
LIBM(log1p, X)
/* Only on architectures older than glibc 2.27, and only for programs that were linked then. */
#if defined(FAMILY_VERSIONS_pow10) && !defined(LIBM_LINKABLE_ONLY)
LIBM(pow10, X)
#endif

/* Power */
LIBM(pow, X_Y)
LIBM(sqrt, X)
LIBM(cbrt, X)
LIBM(hypot, X_Y)

/* Remainder */
LIBM(fmod, X_Y)
LIBM(remainder, X_Y)
LIBM(drem, X_Y)
LIBM(remquo, REMQUO)

/* Gamma and error */
LIBM(tgamma, X)
LIBM(lgamma, X)
LIBM(gamma, X)
LIBM(erf, X)
LIBM(erfc, X)
LGAMMA_R(lgamma_r, double) LGAMMA_R(lgammaf_r, float) LGAMMA_R(lgammal_r, long double)

/* Bessel */
LIBM(j0, X)
LIBM(j1, X)
LIBM(jn, N_X)
LIBM(y0, X)
LIBM(y1, X)
LIBM(yn, N_X)

/* Complex */
LIBM(csin, Z)
LIBM(ccos, Z)
LIBM(ctan, Z)
LIBM(casin, Z)
LIBM(cacos, Z)
LIBM(catan, Z)
LIBM(csinh, Z)
LIBM(ccosh, Z)
LIBM(ctanh, Z)
LIBM(casinh, Z)
LIBM(cacosh, Z)
LIBM(catanh, Z)
LIBM(cexp, Z)
LIBM(clog, Z)
LIBM(clog10, Z)
LIBM(csqrt, Z)
LIBM(cpow, CPOW)
LIBM(cabs, Z_TO_REAL)
LIBM(carg, Z_TO_REAL)
