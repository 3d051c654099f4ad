#pragma once

#include "device.h"

const char *tutti_ucx_load(bool *shared);
void *tutti_ucx_open(int size);
