#pragma once

#include "device.h"

struct path {
	int port, gid, pkey; // the last two are indices
	int timeout;
};

const char *tutti_verbs_load(bool *shared);
void *tutti_verbs_open(int size, const char *device, struct path path);
