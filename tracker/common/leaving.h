/* A segment's `leaving` is the sum of one of these for each call that has not returned. */
#ifndef TRACKER_COMMON_LEAVING_H
#define TRACKER_COMMON_LEAVING_H

#define LEAVING_PLAINLY 1U
#define LEAVING_UNWATCHED (1U << 16) /* an exec, after the program has cleared its environment */

#endif
