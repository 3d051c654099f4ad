// What a driver of a fabric's library implements, and the parts that drivers share. fabric.Device has the contract.
#pragma once

#include <dlfcn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum kind { SEND_PACKET = 1, RECEIVE_PACKET, SEND_BULK, RECEIVE_BULK };
enum outcome { STARTED, DONE, BUSY, FAILED }; // with FAILED, the device's why says more

// Laid out as fabric.Op.
struct op {
	uint64_t id;
	uint32_t kind, rank;
	uint64_t address, length, handle;
	uint64_t remote, key;
};

struct completion {
	uint64_t id;
	int32_t rank;
	uint32_t length;
	const char *failure; // static, or the device's why, or NULL
};

// A region is registered memory. A driver that needs no registration has no functions for it.
struct region {
	struct region *previous, *next;
	void *handle;
	uint64_t key;
};

// A pending is an operation that a library holds.
struct pending {
	uint64_t scratch[8]; // the library's own: a struct fi_context2
	struct pending *previous, *next;
	struct device *device;
	struct op op;
	void *request;
};

// Every driver's own struct starts with a device.
struct device {
	const struct driver *driver;
	int size;
	struct op op;            // the argument of start
	struct completion *done; // since Go last looked
	int finished, room;
	struct region *regions;
	struct pending *pending, *spare;
	int64_t looked; // when events were last due
	size_t address_length;
	unsigned char address[32 << 10];
	char why[512];
};

// A function that returns false has said why.
struct driver {
	bool (*address)(struct device *, int rank);
	bool (*connect)(struct device *, int rank, const void *address, size_t length);
	void (*disconnect)(struct device *, int rank);
	bool (*register_memory)(struct device *, void *memory, size_t length, bool writable, struct region *);
	void (*deregister_memory)(struct region *);
	enum outcome (*start)(struct device *, const struct op *);
	void (*poll)(struct device *);
	void (*stop)(struct device *);  // ends all operations; regions are withdrawn next,
	void (*close)(struct device *); // and then this frees the rest. Both cope with a device that is half open.
};

__attribute__((format(printf, 2, 3))) static inline bool fail(struct device *d, const char *format, ...) {
	va_list args;
	va_start(args, format);
	vsnprintf(d->why, sizeof d->why, format, args);
	va_end(args);
	return false;
}

// These are small, and a process without so much memory cannot go on anyway.
static inline void *sure(void *memory) {
	if (!memory) {
		fputs("tutti: out of memory\n", stderr);
		abort();
	}
	return memory;
}

static inline void *new_device(const struct driver *driver, size_t bytes, int size) {
	struct device *d = sure(calloc(1, bytes));
	d->driver = driver;
	d->size = size;
	return d;
}

static inline void complete(struct device *d, struct completion c) {
	if (d->finished == d->room) {
		d->room = 2 * d->room + 16;
		d->done = sure(realloc(d->done, d->room * sizeof c));
	}
	d->done[d->finished++] = c;
}

// break_down tells of a failure of the whole device, which why describes.
static inline void break_down(struct device *d) { complete(d, (struct completion){.rank = -1, .failure = d->why}); }

// events_are_due is true some ten times a second. A look for a device's rare events costs too much for every poll.
static inline bool events_are_due(struct device *d) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	int64_t tenths = now.tv_sec * 10 + now.tv_nsec / 100000000, before = d->looked;
	return (d->looked = tenths) != before;
}

#define LINK(head, item) \
	((item)->previous = NULL, (item)->next = (head), (head) ? (head)->previous = (item) : NULL, (head) = (item))
#define UNLINK(head, item) \
	(*((item)->previous ? &(item)->previous->next : &(head)) = (item)->next, \
	 (item)->next ? (item)->next->previous = (item)->previous : NULL)

static inline struct pending *begin(struct device *d, const struct op *op) {
	struct pending *p = d->spare;
	if (p)
		d->spare = p->next;
	else
		p = sure(malloc(sizeof *p));
	p->device = d;
	p->op = *op;
	p->request = NULL;
	LINK(d->pending, p);
	return p;
}

static inline void retire(struct pending *p) {
	struct device *d = p->device;
	(void)UNLINK(d->pending, p);
	p->next = d->spare;
	d->spare = p;
}

static inline void finish(struct pending *p, size_t length, const char *failure) {
	complete(p->device, (struct completion){p->op.id, p->op.rank, length, failure});
	retire(p);
}

// A driver lists its library's functions as FUNCTIONS(X), and then calls them as lib.name.
#define POINTER(name) __typeof__(name) *name;
#define RESOLVE(name) \
	if (!(lib.name = dlsym(handle, #name))) return dlerror();
#define LOADER(function, file, FUNCTIONS) \
	static struct { FUNCTIONS(POINTER) } lib; \
	const char *function(bool *shared) { \
		*shared = dlopen(file, RTLD_NOW | RTLD_NOLOAD); \
		void *handle = dlopen(file, RTLD_NOW); \
		if (!handle) return dlerror(); \
		FUNCTIONS(RESOLVE) \
		return NULL; \
	}
