/* Makes the calls that its arguments name: FUNCTION COUNT X, and so on. X grows by a millionth. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

static volatile double result;

__attribute__((noinline)) static void call(const char *name, double x)
{
    if (strcmp(name, "jn") == 0)
        result = jn((int)x, 2000.0);
    else if (strcmp(name, "cos") == 0)
        result = cos(x);
    else if (strcmp(name, "tan") == 0)
        result = tan(x);
    else if (strcmp(name, "erf") == 0)
        result = erf(x);
    else
        result = cbrt(x);
}

int main(int argc, char **argv)
{
    for (int i = 1; i + 2 < argc; i += 3) {
        for (long j = 0; j < strtol(argv[i + 1], NULL, 10); j++)
            call(argv[i], strtod(argv[i + 2], NULL) + (double)j * 1e-6);
    }
    return 0;
}
