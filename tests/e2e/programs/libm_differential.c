/*
 * Calls libm's entry points with seeded arguments, and prints for each a digest of all that a
 * caller can observe: the bits of the results, errno, the floating-point flags and signgam.
 *
 * Usage: libm_differential CALLS VERSION, where VERSION is that of the symbol _LIB_VERSION.
 * The input has lines of "symbol version signature precision".
 */
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define VALUE_BYTES(x) (sizeof(x) > 8 && LDBL_MANT_DIG == 64 ? 10 : sizeof(x))

static uint64_t random_state, digest;

static uint64_t next_random(void)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return random_state >> 24;
}

static void absorb(const void *data, size_t size)
{
    unsigned char bytes[16];

    memcpy(bytes, data, size);
    for (size_t i = 0; i < size; i++)
        digest = (digest ^ bytes[i]) * 1099511628211U;
}

/* Sets the state that a call must keep, or change as it would without slowtrap. */
static void disturb(void)
{
    static const int modes[] = {FE_TONEAREST, FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};

    fesetround(modes[next_random() % COUNT(modes)]);
    feclearexcept(FE_ALL_EXCEPT);
    if (next_random() % 4 == 0)
        feraiseexcept(FE_DIVBYZERO);
    signgam = 7;
    errno = EXDEV;
}

static void observe(void)
{
    const int state[] = {errno, fetestexcept(FE_ALL_EXCEPT), fegetround(), signgam};

    absorb(state, sizeof(state));
    fesetround(FE_TONEAREST);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type. */
#define DEFINE_CALLER(T, suffix, signalling_nan)                                             \
    static T argument_##suffix(void)                                                         \
    {                                                                                        \
        static const T special[] = {0,    -0.0,     1,         -1,    0.5,                   \
                                    -3,   1e30,     -1e30,     1e-40, 800,                   \
                                    -800, INFINITY, -INFINITY, NAN,   signalling_nan};       \
        const uint64_t kind = next_random() % 4;                                             \
        T x = (T)(next_random() % 2000001) / 100000 - 10;                                    \
                                                                                             \
        for (size_t i = 0; kind == 0 && i < VALUE_BYTES(x); i++)                             \
            ((unsigned char *)&x)[i] = (unsigned char)(next_random() | (i == 7 ? 0x80 : 0)); \
        return kind == 1 ? special[next_random() % COUNT(special)] : x;                      \
    }                                                                                        \
                                                                                             \
    static void call_##suffix(void *f, const char *signature)                                \
    {                                                                                        \
        union {                                                                              \
            T part[2];                                                                       \
            T _Complex whole;                                                                \
        } a, b, out = {{0, 0}};                                                              \
        int n = (int)(next_random() % 40) - 8;                                               \
                                                                                             \
        for (int i = 0; i < 2; i++)                                                          \
            a.part[i] = argument_##suffix(), b.part[i] = argument_##suffix();                \
        disturb();                                                                           \
        if (strcmp(signature, "x") == 0)                                                     \
            out.part[0] = ((T(*)(T))f)(a.part[0]);                                           \
        else if (strcmp(signature, "xy") == 0)                                               \
            out.part[0] = ((T(*)(T, T))f)(a.part[0], b.part[0]);                             \
        else if (strcmp(signature, "nx") == 0)                                               \
            out.part[0] = ((T(*)(int, T))f)(n, a.part[0]);                                   \
        else if (strcmp(signature, "sincos") == 0)                                           \
            ((void (*)(T, T *, T *))f)(a.part[0], &out.part[0], &out.part[1]);               \
        else if (strcmp(signature, "remquo") == 0)                                           \
            out.part[0] = ((T(*)(T, T, int *))f)(a.part[0], b.part[0], &n);                  \
        else if (strcmp(signature, "lgamma_r") == 0)                                         \
            out.part[0] = ((T(*)(T, int *))f)(a.part[0], &n);                                \
        else if (strcmp(signature, "z") == 0)                                                \
            out.whole = ((T _Complex(*)(T _Complex))f)(a.whole);                             \
        else if (strcmp(signature, "z_to_real") == 0)                                        \
            out.part[0] = ((T(*)(T _Complex))f)(a.whole);                                    \
        else                                                                                 \
            out.whole = ((T _Complex(*)(T _Complex, T _Complex))f)(a.whole, b.whole);        \
        observe();                                                                           \
        absorb(&out.part[0], VALUE_BYTES(out.part[0]));                                      \
        absorb(&out.part[1], VALUE_BYTES(out.part[1]));                                      \
        absorb(&n, sizeof(n));                                                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_CALLER(double, d, __builtin_nans("5"))
DEFINE_CALLER(float, f, __builtin_nansf("5"))
DEFINE_CALLER(long double, l, __builtin_nansl("5"))

int main(int argc, char **argv)
{
    const long calls = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    /* Only old versions heed this switch, so a call that reaches the wrong version shows. */
    int *error_mode = argc > 2 ? dlvsym(RTLD_DEFAULT, "_LIB_VERSION", argv[2]) : NULL;
    char symbol[64], version[64], signature[64], precision;

    while (scanf("%63s %63s %63s %c", symbol, version, signature, &precision) == 4) {
        void *function = dlvsym(RTLD_DEFAULT, symbol, version);
        if (!function)
            return EXIT_FAILURE;
        random_state = 2026;
        digest = 0;
        for (long i = 0; i < calls; i++) {
            if (error_mode)
                *error_mode = i % 2 ? -1 /* IEEE */ : 2 /* POSIX */;
            (precision == 'f' ? call_f : precision == 'l' ? call_l : call_d)(function, signature);
        }
        printf("%s@%s %016" PRIx64 "\n", symbol, version, digest);
    }
    return 0;
}
