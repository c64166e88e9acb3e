/* Uses the bulletproof flavour of liburcu, and its fork hooks. */
#include <urcu/urcu-bp.h>

#include "host.h"

static void use_both(void)
{
    urcu_bp_read_lock();
    EXERCISE_KEYED(1);
    urcu_bp_read_unlock();
    urcu_bp_synchronize_rcu();
}

int main(void)
{
    pthread_atfork(urcu_bp_before_fork, urcu_bp_after_fork_parent, urcu_bp_after_fork_child);
    use_both();

    const pid_t child = fork();

    use_both();
    plant(child == 0 ? 1 : 2);
    if (child != 0)
        await_success(child);
}
