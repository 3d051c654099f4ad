#pragma once

#include <rdma/fabric.h>

#include "device.h"

const char *tutti_ofi_load(bool *shared);
struct fi_info *tutti_ofi_offers(void);
void tutti_ofi_forget(struct fi_info *offers);
void *tutti_ofi_open(int size, const struct fi_info *offer, const void *key, size_t key_length);
