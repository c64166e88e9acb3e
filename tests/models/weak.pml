/*
 * Weak memory, as on ARMv8: a thread's accesses take effect in any order that its barriers allow,
 * and each becomes visible to all others at once. An access is a bit, and names those that must
 * come before it. A broken variant leaves one such edge out.
 */
#define MAY(access, after) (!(done & (access)) && (done & (after)) == (after))
#define ACCESS(access, after, effect) d_step { MAY(access, after) -> effect; done = done | (access) }
