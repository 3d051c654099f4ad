// The calls that Go makes, whatever the driver.
#pragma once

#include "device.h"

bool native_address(struct device *, int rank);
bool native_connect(struct device *, int rank, const void *address, size_t length);
void native_disconnect(struct device *, int rank);
uintptr_t native_register(struct device *, uintptr_t memory, size_t length, bool writable, uint64_t *key); // 0 on failure
void native_deregister(struct device *, uintptr_t region);
// These two take the device as a number, which spares each call cgo's check of a pointer.
int native_start(uintptr_t device);
void native_poll(uintptr_t device);
void native_close(struct device *);

void native_save_signals(void);
void native_restore_signals(void);
