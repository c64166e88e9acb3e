/* Binds the first x86-64 versions of functions that have changed since. */
#include "host.h"

#define OLD(function) __asm__(".symver old_" #function ", " #function "@GLIBC_2.2.5")

double old_exp(double), old_log(double), old_lgamma(double), old_pow(double, double);
int old_pthread_cond_init(void *, void *), old_pthread_cond_destroy(void *);
int old_pthread_cond_signal(void *), old_pthread_cond_timedwait(void *, void *, void *);
OLD(exp);
OLD(log);
OLD(lgamma);
OLD(pow);
OLD(pthread_cond_init);
OLD(pthread_cond_destroy);
OLD(pthread_cond_signal);
OLD(pthread_cond_timedwait);

int main(void)
{
    /* The old condition variable is one pointer. The new functions would write beyond it. */
    void *condition[8] = {NULL};
    void *const untouched[7] = {NULL};
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    volatile double negative = -1.5;

    printf("%a %a %a %a\n", old_exp(1000), old_log(negative), old_pow(negative, 0.5),
           old_lgamma(negative));
    printf("%a %a %a %a\n", exp(-1000 * negative), log(negative), pow(negative, 0.3),
           lgamma(negative));
    CHECK(old_pthread_cond_init(condition, NULL) == 0 && pthread_mutex_lock(&mutex) == 0);
    CHECK(old_pthread_cond_timedwait(condition, &mutex, &(struct timespec){1, 0}) == ETIMEDOUT);
    CHECK(old_pthread_cond_signal(condition) == 0);
    CHECK(condition[0] && memcmp(condition + 1, untouched, sizeof(untouched)) == 0);
    CHECK(old_pthread_cond_destroy(condition) == 0);
    plant(1);
}
