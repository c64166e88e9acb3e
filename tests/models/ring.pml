/*
 * ring_write() against ring_copy() and ring_next(): a reader never accepts a torn record.
 *
 * A record is a check word and two words of content. Here the check word holds only the position,
 * so this shows that the ordering is enough, without the digest that the real one adds.
 */
#include "weak.pml"

#define SLOTS 2
#define RECORDS 4

byte head;
byte check[SLOTS], first[SLOTS], second[SLOTS];

#define HEAD 1
#define FIRST 2
#define SECOND 4
#define CHECK 8
#define HEAD_AGAIN 16

#ifdef BREAK_HEAD_FENCE
#define BEFORE_CONTENT 0
#else
#define BEFORE_CONTENT HEAD /* fence_release() */
#endif

#ifdef BREAK_CHECK_RELEASE
#define BEFORE_CHECK HEAD
#else
#define BEFORE_CHECK (HEAD | FIRST | SECOND) /* store_release() */
#endif

active proctype writer()
{
    byte n, done;

    for (n : 1 .. RECORDS) {
        done = 0;
        do
        :: ACCESS(HEAD, 0, head = (head < n -> n : head))
        :: ACCESS(FIRST, BEFORE_CONTENT, first[n % SLOTS] = n)
        :: ACCESS(SECOND, BEFORE_CONTENT, second[n % SLOTS] = n)
        :: ACCESS(CHECK, BEFORE_CHECK, check[n % SLOTS] = n)
        /* Nothing holds the next reservation back, so it may overtake the rest of this record. */
        :: d_step { (done & HEAD) && head == n && n < RECORDS -> head = n + 1 }
        :: done == (HEAD | FIRST | SECOND | CHECK) -> break
        od
    }
}

#ifdef BREAK_CHECK_ACQUIRE
#define BEFORE_COPY HEAD
#else
#define BEFORE_COPY CHECK /* load_acquire() of each word, oldest first */
#endif

#ifdef BREAK_COPY_FENCE
#define BEFORE_HEAD_AGAIN HEAD
#else
#define BEFORE_HEAD_AGAIN (CHECK | FIRST | SECOND) /* fence_acquire() */
#endif

active proctype reader()
{
    byte age, n, seen_check, seen_first, seen_second, later_head, done;

    select (age : 0 .. 1);
    d_step { head > age -> n = head - age; done = HEAD };
    do
    :: ACCESS(CHECK, HEAD, seen_check = check[n % SLOTS])
    :: ACCESS(FIRST, BEFORE_COPY, seen_first = first[n % SLOTS])
    :: ACCESS(SECOND, BEFORE_COPY, seen_second = second[n % SLOTS])
    :: ACCESS(HEAD_AGAIN, BEFORE_HEAD_AGAIN, later_head = head)
    :: done == (HEAD | CHECK | FIRST | SECOND | HEAD_AGAIN) -> break
    od;
    if
    :: seen_check == n && later_head - n < SLOTS -> assert(seen_first == n && seen_second == n)
    :: else
    fi
}
