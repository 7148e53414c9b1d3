/* The progress bar. It appears on standard error, if that is a terminal, once the work has taken a
 * while. There is one for the process, as there is one terminal, and any thread may use it. */
#ifndef LKS_CLI_PROGRESS_H
#define LKS_CLI_PROGRESS_H

#include "common.h"

/* Starts the clock. Without this call, no bar is ever drawn. */
void progress_start(void);

/* A `total` of 0 is unknown. Returns false once the user has asked the program to stop. */
bool progress_update(uint64_t done, uint64_t total, const char *detail);

/* Has `progress_update` also return false from so long after now; 0 undoes that. */
void progress_give_up_after(int64_t milliseconds);

/* An lks_progress_callback that updates the bar. Its argument is unused. */
bool progress_of_query(void *argument, const lks_stats *stats);

/* Takes the bar off the screen until the next update, or for good. */
void progress_erase(void);
void progress_stop(void);

#endif
