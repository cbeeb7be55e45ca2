#ifndef HARNESS_WORKER_SERVER_SURVEY_H
#define HARNESS_WORKER_SERVER_SURVEY_H

#include "harness/worker/messages.h"

/* Describes this machine and this build, with no user name, host name or path, and names the
 * installed backends. */
void take_survey(struct arena *arena, struct survey *survey);

#endif
