/* Repeats a quick libm call until it is killed, so that only an interrupt can make one slow. */
#include <math.h>

int main(void)
{
    volatile double x = 1.5, sum = 0;

    for (;;)
        sum += jn(20, x);
}
