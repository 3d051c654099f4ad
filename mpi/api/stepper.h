/* Steps through a short plan, as coll/executor does, and on a port's own state, by coll/board's protocol. */
#ifndef TUTTI_STEPPER_H
#define TUTTI_STEPPER_H

#include "../engine/engine.h"
#include "fold.h"
#include "layouts.h"

/* Reports whether the next call is one that needs nothing else of the engine. */
bool stepper_is_ready(const struct go_express *port);

int stepper_run(const struct go_express *port, const struct short_plan *plan, kernel *fold, const struct call *call);

#endif
