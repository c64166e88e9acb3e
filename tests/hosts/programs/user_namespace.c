/* Enters a user namespace first thing, which a process with a second thread cannot. */
#include <sched.h>

#include "host.h"

int main(void)
{
    CHECK(unshare(CLONE_NEWUSER) == 0);
    EXERCISE_KEYED(1);
    plant(1);
}
