/* The host's progress engine, which its own collectives would have turned. Messages, one-sided calls and non-blocking
 * collectives all depend on it. */
#ifndef TUTTI_PROGRESS_H
#define TUTTI_PROGRESS_H

#include "host.h"

/* The others are good between these two, which need the session's communicator. */
void progress_start(void);
void progress_stop(void);

/* Turns it once, and neither blocks nor yields. Any thread that may call the host may call this. */
void progress_turn(void);

/* Turns it once, and many times more if messages seem to be arriving, on comm or elsewhere. */
void progress_drain(handle comm);

#endif
