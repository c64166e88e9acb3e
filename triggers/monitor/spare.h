/* Reserves the room for a folder's next segment ahead of time, so that its host starts sooner. */
#ifndef TRIGGERS_MONITOR_SPARE_H
#define TRIGGERS_MONITOR_SPARE_H

/* Does nothing if there is one, if the folder is not the monitor's alone, or if room is short. */
void spare_provide(int folder_fd);

void spare_remove(int folder_fd);

#endif
