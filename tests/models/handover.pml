/*
 * breach_keep() and capture_take() against breaches_next(), breaches_capture() and
 * breaches_release(): the monitor reads each record whole, and never a capture of another breach,
 * though the host reuses the queue's places and takes captures over.
 */
#include "weak.pml"

#define PLACES 2
#define BREACHES 4
#define FREE 0
#define WRITING 255

byte head, tail;
byte serial[PLACES], content[PLACES];
byte state, stack;

#define CLAIM 1
#define STACK 2
#define STATE 4
#define CONTENT 8
#define SERIAL 16
#define STATE_AGAIN 32
#define TAIL 64

#ifdef BREAK_CLAIM_FENCE
#define BEFORE_STACK 0
#else
#define BEFORE_STACK CLAIM /* fence_release() */
#endif

#ifdef BREAK_STATE_RELEASE
#define BEFORE_STATE CLAIM
#else
#define BEFORE_STATE (CLAIM | STACK) /* store_release() */
#endif

#ifdef BREAK_SERIAL_RELEASE
#define BEFORE_SERIAL 0
#else
#define BEFORE_SERIAL (STATE | CONTENT) /* store_release() */
#endif

active proctype host()
{
    byte n, done;

    for (n : 1 .. BREACHES) {
        /* A full queue drops the breach, which is the same as if it came later. */
        d_step { head - tail < PLACES -> head = n; done = 0 };
        if
        :: skip /* the capture is free, or this breach is slow enough to take it over */
        :: state != FREE -> done = CLAIM | STACK | STATE
        fi;
        do
        :: ACCESS(CLAIM, 0, state = WRITING)
        :: ACCESS(STACK, BEFORE_STACK, stack = n)
        :: ACCESS(STATE, BEFORE_STATE, state = n)
        :: ACCESS(CONTENT, 0, content[n % PLACES] = n)
        :: ACCESS(SERIAL, BEFORE_SERIAL, serial[n % PLACES] = n)
        :: done == (CLAIM | STACK | STATE | CONTENT | SERIAL) -> break
        od
    }
}

#ifdef BREAK_SERIAL_ACQUIRE
#define BEFORE_RECORD 0
#else
#define BEFORE_RECORD SERIAL /* load_acquire() */
#endif

#ifdef BREAK_COPY_FENCE
#define BEFORE_STATE_AGAIN STATE
#else
#define BEFORE_STATE_AGAIN (STATE | STACK) /* fence_acquire() */
#endif

#ifdef BREAK_TAIL_RELEASE
#define BEFORE_TAIL SERIAL
#else
#define BEFORE_TAIL (SERIAL | CONTENT | STATE_AGAIN) /* store_release() */
#endif

active proctype monitor()
{
    byte n, seen_content, seen_state, seen_stack, later_state, done;

    for (n : 1 .. BREACHES) {
        done = 0;
        do
        :: d_step { MAY(SERIAL, 0) && serial[n % PLACES] == n -> done = done | SERIAL }
        :: ACCESS(CONTENT, BEFORE_RECORD, seen_content = content[n % PLACES])
        :: ACCESS(STATE, SERIAL, seen_state = state)
        :: ACCESS(STACK, STATE, seen_stack = stack)
        :: ACCESS(STATE_AGAIN, BEFORE_STATE_AGAIN, later_state = state)
        :: ACCESS(TAIL, BEFORE_TAIL, tail = n)
        :: done == (SERIAL | CONTENT | STATE | STACK | STATE_AGAIN | TAIL) -> break
        od;
        assert(seen_content == n);
        assert(seen_state != n || later_state != n || seen_stack == n);
        d_step { state = (state <= n -> FREE : state) }
    }
}
