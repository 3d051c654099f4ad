/* Short collectives inside a node, without entering the engine. */
#ifndef TUTTI_EXPRESS_H
#define TUTTI_EXPRESS_H

#include "../engine/engine.h"

/* Makes a call whose arguments have been checked, by itself or through the engine. */
int express(struct call *call);

/* Does what it can of such a call without waiting. A communicator has one at a time, until it is done or has failed. */
int express_advance(struct attempt *attempt);

/* Has the engine make all of a communicator's further calls. */
void express_close(struct tutti_comm *comm);

#endif
