//go:build tutti_ofi

#include "driver.h"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#define FUNCTIONS(X) X(fi_version) X(fi_getinfo) X(fi_dupinfo) X(fi_freeinfo) X(fi_fabric) X(fi_strerror)
LOADER(tutti_ofi_load, "libfabric.so.1", FUNCTIONS)

_Static_assert(sizeof(struct fi_context2) <= sizeof((struct pending){0}.scratch), "a pending must be able to serve as a context");

struct ofi {
	struct device device;
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_eq *eq;
	struct fid_ep *ep;
	uint64_t keys; // of regions, for a provider that leaves the choice to us
	bool psm;      // the provider is psm2 or psm3
	fi_addr_t peers[];
};

// ok reports whether a call has succeeded.
static bool ok(struct ofi *o, const char *call, long result) {
	if (result == -FI_ENOMEM) return fail(&o->device, "%s: %s; check ulimit -l", call, lib.fi_strerror(-result));
	return result >= 0 || fail(&o->device, "%s: %s", call, lib.fi_strerror(-result));
}

struct fi_info *tutti_ofi_offers(void) {
	struct fi_info *hints = sure(lib.fi_dupinfo(NULL)), *offers = NULL;
	hints->caps = FI_TAGGED;
	hints->mode = FI_CONTEXT | FI_CONTEXT2;
	hints->ep_attr->type = FI_EP_RDM;
	hints->domain_attr->threading = FI_THREAD_DOMAIN;
	hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
	hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
	// Before 1.18, efa leaves RDMA reads off on its older devices.
	uint32_t version = lib.fi_version() < FI_VERSION(1, 18) ? FI_VERSION(1, 9) : FI_VERSION(1, 18);
	if (lib.fi_getinfo(version, NULL, NULL, 0, hints, &offers)) offers = NULL;
	lib.fi_freeinfo(hints);
	return offers;
}

void tutti_ofi_forget(struct fi_info *offers) { lib.fi_freeinfo(offers); }

static bool address(struct device *d, int rank) {
	struct ofi *o = (struct ofi *)d;
	d->address_length = sizeof d->address;
	return ok(o, "fi_getname", fi_getname(&o->ep->fid, d->address, &d->address_length));
}

static bool connect_to(struct device *d, int rank, const void *bytes, size_t length) {
	struct ofi *o = (struct ofi *)d;
	int inserted = fi_av_insert(o->av, bytes, 1, &o->peers[rank], 0, NULL);
	return ok(o, "fi_av_insert", inserted == 0 ? -FI_EADDRNOTAVAIL : inserted);
}

static void disconnect(struct device *d, int rank) {
	for (struct pending *p = d->pending; p; p = p->next)
		if (p->op.kind == RECEIVE_BULK && p->op.rank == (uint32_t)rank) fi_cancel(&((struct ofi *)d)->ep->fid, p);
}

static bool register_memory(struct device *d, void *memory, size_t length, bool writable, struct region *r) {
	struct ofi *o = (struct ofi *)d;
	struct fid_mr *mr;
	if (!ok(o, "fi_mr_reg", fi_mr_reg(o->domain, memory, length, FI_SEND | (writable ? FI_RECV : 0), 0, ++o->keys, 0, &mr, NULL)))
		return false;
	r->handle = mr;
	if (!(o->info->domain_attr->mr_mode & FI_MR_ENDPOINT) ||
	    (ok(o, "fi_mr_bind", fi_mr_bind(mr, &o->ep->fid, 0)) && ok(o, "fi_mr_enable", fi_mr_enable(mr))))
		return true;
	fi_close(&mr->fid);
	return false;
}

static void deregister_memory(struct region *r) { fi_close(&((struct fid_mr *)r->handle)->fid); }

// When a send fails, as to a peer that has just died, psm3_mq_isend2 stores through a pointer on the stack that it has
// not set. So the stack that the next call will use is first filled with pointers to where that does no harm.
__attribute__((noinline)) static void pad_stack(void) {
	static void *sink[64];
	void *volatile stack[64];
	for (size_t i = 0; i < sizeof stack / sizeof *stack; i++) stack[i] = sink;
}

// No packet is injected, since the error of one that fails would name neither it nor its peer.
static enum outcome start(struct device *d, const struct op *op) {
	struct ofi *o = (struct ofi *)d;
	void *data = (void *)op->address, *descriptor = op->handle ? fi_mr_desc(((struct region *)op->handle)->handle) : NULL;
	struct pending *p = begin(d, op);
	ssize_t result;
	if (op->kind == SEND_PACKET || op->kind == SEND_BULK) {
		if (o->psm) pad_stack();
		result = fi_tsend(o->ep, data, op->length, descriptor, o->peers[op->rank], op->key, p);
	} else {
		result = fi_trecv(o->ep, data, op->length, descriptor, FI_ADDR_UNSPEC, op->key, 0, p);
	}
	if (result == 0) return STARTED;
	retire(p);
	if (result == -FI_EAGAIN) return BUSY;
	ok(o, "a tagged operation", result);
	return FAILED;
}

// The library's entries may be longer than those of the header.
union entry {
	struct fi_cq_err_entry cq;
	struct fi_eq_err_entry eq;
	char room[256];
};

// The errors in the event queue belong to no operation. Any operation that they harm gets an error of its own.
static void discard_events(struct ofi *o) {
	union entry event;
	for (uint32_t kind; memset(&event, 0, sizeof event), fi_eq_read(o->eq, &kind, &event, sizeof event, 0) == -FI_EAVAIL;)
		if (fi_eq_readerr(o->eq, &event.eq, 0) <= 0) return;
}

static void poll_once(struct device *d) {
	struct ofi *o = (struct ofi *)d;
	struct fi_cq_tagged_entry done[16];
	ssize_t n = fi_cq_read(o->cq, done, sizeof done / sizeof *done);
	for (ssize_t i = 0; i < n; i++) finish(done[i].op_context, done[i].len, NULL);
	if (n == -FI_EAVAIL) {
		union entry error = {.room = {0}};
		n = fi_cq_readerr(o->cq, &error.cq, 0);
		if (n > 0 && error.cq.op_context) finish(error.cq.op_context, 0, lib.fi_strerror(abs(error.cq.err)));
	}
	if (n != -FI_EAGAIN && n != -FI_EINTR && !ok(o, "fi_cq_read", n)) break_down(d);
	if (n <= 0 && o->eq && events_are_due(d)) discard_events(o);
}

static void stop(struct device *d) {
	struct ofi *o = (struct ofi *)d;
	if (o->ep && fi_close(&o->ep->fid) == 0) o->ep = NULL; // it stays while regions are bound to it
}

static void close_all(struct device *d) {
	struct ofi *o = (struct ofi *)d;
	stop(d);
	if (o->cq) fi_close(&o->cq->fid);
	if (o->av) fi_close(&o->av->fid);
	if (o->domain) fi_close(&o->domain->fid);
	if (o->eq) fi_close(&o->eq->fid);
	if (o->fabric) fi_close(&o->fabric->fid);
	lib.fi_freeinfo(o->info);
}

// Without an event queue, efa aborts the process on an error that belongs to no operation. Others need none, and may have none.
static void bind_events(struct ofi *o) {
	if (fi_eq_open(o->fabric, &(struct fi_eq_attr){.wait_obj = FI_WAIT_NONE}, &o->eq, NULL))
		o->eq = NULL;
	else
		fi_ep_bind(o->ep, &o->eq->fid, 0);
}

static bool enable(struct ofi *o) {
	bind_events(o);
	if (ok(o, "fi_ep_bind", fi_ep_bind(o->ep, &o->av->fid, 0)) &&
	    ok(o, "fi_ep_bind", fi_ep_bind(o->ep, &o->cq->fid, FI_TRANSMIT | FI_RECV)) && ok(o, "fi_enable", fi_enable(o->ep)))
		return true;
	o->ep = NULL; // it is left open, since ofi_rxm crashes in closing one that is half made
	return false;
}

static bool open_endpoint(struct ofi *o) {
	struct fi_av_attr av = {.type = o->info->domain_attr->av_type};
	return ok(o, "fi_fabric", lib.fi_fabric(o->info->fabric_attr, &o->fabric, NULL)) &&
	       ok(o, "fi_domain", fi_domain(o->fabric, o->info, &o->domain, NULL)) &&
	       ok(o, "fi_av_open", fi_av_open(o->domain, &av, &o->av, NULL)) &&
	       ok(o, "fi_cq_open", fi_cq_open(o->domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_TAGGED}, &o->cq, NULL)) &&
	       ok(o, "fi_endpoint", fi_endpoint(o->domain, o->info, &o->ep, NULL)) && enable(o);
}

void *tutti_ofi_open(int size, const struct fi_info *offer, const void *key, size_t key_length) {
	static const struct driver
		registering = {address, connect_to, disconnect, register_memory, deregister_memory, start, poll_once, stop, close_all},
		plain = {address, connect_to, disconnect, NULL, NULL, start, poll_once, stop, close_all};
	// cxi asks for no registration, but without one it pins and unpins every packet.
	bool registers = offer->domain_attr->mr_mode & FI_MR_LOCAL || strcmp(offer->fabric_attr->prov_name, "cxi") == 0;
	struct ofi *o = new_device(registers ? &registering : &plain, sizeof *o + size * sizeof *o->peers, size);
	o->info = sure(lib.fi_dupinfo(offer));
	o->psm = strncmp(offer->fabric_attr->prov_name, "psm", 3) == 0;
	if (key_length) {
		o->info->ep_attr->auth_key = memcpy(sure(realloc(o->info->ep_attr->auth_key, key_length)), key, key_length);
		o->info->ep_attr->auth_key_size = key_length;
	}
	open_endpoint(o);
	return o;
}
