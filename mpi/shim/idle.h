/* What stands in for the engine under TUTTI_SERVE=none. */
#ifndef TUTTI_IDLE_H
#define TUTTI_IDLE_H

#include "../engine/engine.h"

/* Returns TUTTI_SERVE as the environment or the site's file has it, in lower case. */
const char *idle_serve_setting(void);

/* Reports whether that is none. If so, it has filled in the settings. */
bool idle_is_chosen(struct settings *settings);

/* Counts a call for TUTTI_STATS. Its name and its reason are constants. */
void idle_count(const struct passed *call);

/* Prints the counts as the engine would. */
void idle_report(void);

#endif
