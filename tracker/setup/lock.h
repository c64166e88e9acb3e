/*
 * The one lock, which guards all set-up; no probe of a thread that is set up takes it.
 *
 * While a thread holds it, its probes are off, it cannot be cancelled, and errno is saved. So
 * set-up may call functions that a preload family wraps. The lock is recursive, and makes no system
 * call unless it is contended, because destructors take it and may run under a seccomp filter.
 */
#ifndef TRACKER_SETUP_LOCK_H
#define TRACKER_SETUP_LOCK_H

void setup_lock(void);
void setup_unlock(void);

/* Turns this thread's probes off for good. Not under the lock. */
void thread_gate_close(void);

#endif
