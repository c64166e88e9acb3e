/* Connects a program's probes to the segment, now or when recording starts. */
#ifndef PROBES_REGISTRATION_H
#define PROBES_REGISTRATION_H

/* Connects those that registered while the program was dormant. Needs the set-up lock. */
void registration_bind_waiting(void);

#endif
