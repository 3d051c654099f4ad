#include "native.h"

#include <signal.h>

bool native_address(struct device *d, int rank) { return d->driver->address(d, rank); }

bool native_connect(struct device *d, int rank, const void *address, size_t length) {
	return d->driver->connect(d, rank, address, length);
}

void native_disconnect(struct device *d, int rank) { d->driver->disconnect(d, rank); }

uintptr_t native_register(struct device *d, uintptr_t memory, size_t length, bool writable, uint64_t *key) {
	struct region *r = sure(calloc(1, sizeof *r));
	if (!d->driver->register_memory(d, (void *)memory, length, writable, r)) {
		free(r);
		return 0;
	}
	LINK(d->regions, r);
	*key = r->key;
	return (uintptr_t)r;
}

void native_deregister(struct device *d, uintptr_t region) {
	struct region *r = (struct region *)region;
	(void)UNLINK(d->regions, r);
	d->driver->deregister_memory(r);
	free(r);
}

int native_start(uintptr_t device) {
	struct device *d = (struct device *)device;
	return d->driver->start(d, &d->op);
}

void native_poll(uintptr_t device) {
	struct device *d = (struct device *)device;
	d->driver->poll(d);
}

static void free_all(struct pending *p) {
	for (struct pending *next; p; p = next) {
		next = p->next;
		free(p);
	}
}

void native_close(struct device *d) {
	d->driver->stop(d);
	while (d->regions) native_deregister(d, (uintptr_t)d->regions);
	d->driver->close(d);
	free_all(d->pending);
	free_all(d->spare);
	free(d->done);
	free(d);
}

enum { SIGNALS = 32 }; // the real-time ones above are not what libraries take
static struct sigaction saved[SIGNALS];

void native_save_signals(void) {
	for (int i = 1; i < SIGNALS; i++) sigaction(i, NULL, &saved[i]);
}

void native_restore_signals(void) {
	for (int i = 1; i < SIGNALS; i++) {
		struct sigaction now;
		if (sigaction(i, NULL, &now) == 0 && now.sa_handler != saved[i].sa_handler) sigaction(i, &saved[i], NULL);
	}
}
