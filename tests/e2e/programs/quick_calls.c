/* Repeats a quick libm call until it is killed, so that only an interrupt can make one slow. */
#include <math.h>

int main(void)
{
    volatile double x = 1.5;

    for (;;)
        x = 1.5 + jn(20, x);
}
