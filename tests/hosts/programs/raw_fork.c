/* Forks without fork handlers, while another thread is in set-up. The children call exit(). */
#include "host.h"

static void *keep_setting_up(void *unused)
{
    for (;;)
        slowtrap_thread_init();
    return unused;
}

int main(void)
{
    start_thread(keep_setting_up, NULL);
    for (int i = 0; i < 2; i++) {
        sleep_ms(2);

        const pid_t child = _Fork();

        if (child == 0) {
            exercise_signal_safe();
            exit(0);
        }
        await_success(child);
    }
    plant(1);
}
