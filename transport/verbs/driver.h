#pragma once

#include "device.h"

struct path {
	int port, gid, pkey; // the last two are indices
	int timeout, service_level, traffic_class;
};

const char *tutti_verbs_load(bool *shared);
// It refuses a device that cannot have so many connections.
void *tutti_verbs_open(int size, long connections, const char *device, struct path path);
