//go:build tutti_ucx

#include "driver.h"

#include <ucp/api/ucp.h>

#define FUNCTIONS(X) \
	X(ucp_init_version) X(ucp_cleanup) X(ucp_worker_create) X(ucp_worker_destroy) X(ucp_worker_get_address) \
	X(ucp_worker_release_address) X(ucp_worker_progress) X(ucp_ep_create) X(ucp_ep_close_nbx) X(ucp_tag_send_nbx) \
	X(ucp_tag_recv_nbx) X(ucp_request_cancel) X(ucp_request_free) X(ucs_status_string)
LOADER(tutti_ucx_load, "libucp.so.0", FUNCTIONS)

struct peer {
	struct ucx *ucx;
	ucp_ep_h ep;
};

struct ucx {
	struct device device;
	ucp_context_h context;
	ucp_worker_h worker;
	struct peer peers[];
};

static bool ok(struct ucx *u, const char *call, ucs_status_t status) {
	return status == UCS_OK ||
	       fail(&u->device, "%s: %s; UCX_LOG_LEVEL=info says more", call, lib.ucs_status_string(status));
}

static bool address(struct device *d, int rank) {
	struct ucx *u = (struct ucx *)d;
	ucp_address_t *own;
	size_t length;
	if (!ok(u, "ucp_worker_get_address", lib.ucp_worker_get_address(u->worker, &own, &length))) return false;
	bool fits = length <= sizeof d->address;
	if (fits) memcpy(d->address, own, d->address_length = length);
	lib.ucp_worker_release_address(u->worker, own);
	return fits || fail(d, "the worker's address is too long; name fewer devices in UCX_NET_DEVICES");
}

static void peer_failed(void *argument, ucp_ep_h ep, ucs_status_t status) {
	struct peer *p = argument;
	complete(&p->ucx->device, (struct completion){.rank = p - p->ucx->peers, .failure = lib.ucs_status_string(status)});
}

static bool connect_to(struct device *d, int rank, const void *bytes, size_t length) {
	struct ucx *u = (struct ucx *)d;
	struct peer *p = &u->peers[rank];
	p->ucx = u;
	ucp_ep_params_t params = {
		.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER,
		.address = bytes, .err_mode = UCP_ERR_HANDLING_MODE_PEER, .err_handler = {peer_failed, p},
	};
	return ok(u, "ucp_ep_create", lib.ucp_ep_create(u->worker, &params, &p->ep));
}

// cancel takes back the receives of a kind: those from a rank or, if that is negative, all.
static void cancel(struct ucx *u, enum kind kind, int rank) {
	for (struct pending *p = u->device.pending, *next; p; p = next) {
		next = p->next;
		if (p->op.kind == kind && (rank < 0 || p->op.rank == (uint32_t)rank)) lib.ucp_request_cancel(u->worker, p->request);
	}
}

static void disconnect(struct device *d, int rank) {
	struct ucx *u = (struct ucx *)d;
	if (!u->peers[rank].ep) return;
	ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS, .flags = UCP_EP_CLOSE_FLAG_FORCE};
	void *request = lib.ucp_ep_close_nbx(u->peers[rank].ep, &param);
	if (UCS_PTR_IS_PTR(request)) lib.ucp_request_free(request); // it goes on by itself
	u->peers[rank].ep = NULL;
	cancel(u, RECEIVE_BULK, rank);
}

static void ended(void *request, ucs_status_t status, size_t length, struct pending *p) {
	if (p->request) lib.ucp_request_free(request); // or else start has yet to see it
	finish(p, length, status == UCS_OK ? NULL : lib.ucs_status_string(status));
}

static void sent(void *request, ucs_status_t status, void *pending) { ended(request, status, 0, pending); }

static void received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *info, void *pending) {
	ended(request, status, status == UCS_OK ? info->length : 0, pending);
}

static enum outcome start(struct device *d, const struct op *op) {
	struct ucx *u = (struct ucx *)d;
	struct pending *p = begin(d, op);
	ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA, .user_data = p};
	void *request;
	if (op->kind == SEND_PACKET || op->kind == SEND_BULK) {
		param.cb.send = sent;
		request = lib.ucp_tag_send_nbx(u->peers[op->rank].ep, (void *)op->address, op->length, op->key, &param);
	} else {
		param.cb.recv = received;
		param.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
		request = lib.ucp_tag_recv_nbx(u->worker, (void *)op->address, op->length, op->key, UINT64_MAX, &param);
	}
	if (!UCS_PTR_IS_PTR(request)) {
		retire(p);
		return ok(u, "a tagged operation", UCS_PTR_STATUS(request)) ? DONE : FAILED;
	}
	if (d->pending == p)
		p->request = request;
	else // its callback has run already
		lib.ucp_request_free(request);
	return STARTED;
}

static void poll_once(struct device *d) { lib.ucp_worker_progress(((struct ucx *)d)->worker); }

static void stop(struct device *d) {
	struct ucx *u = (struct ucx *)d;
	if (!u->worker) return;
	for (int rank = 0; rank < d->size; rank++) disconnect(d, rank);
	cancel(u, RECEIVE_PACKET, -1);
	for (int i = 0; i < 1000 && lib.ucp_worker_progress(u->worker); i++) continue;
	lib.ucp_worker_destroy(u->worker);
}

static void close_all(struct device *d) {
	struct ucx *u = (struct ucx *)d;
	if (u->context) lib.ucp_cleanup(u->context);
}

void *tutti_ucx_open(int size) {
	static const struct driver driver = {address, connect_to, disconnect, NULL, NULL, start, poll_once, stop, close_all};
	struct ucx *u = new_device(&driver, sizeof *u + size * sizeof *u->peers, size);
	ucp_params_t params = {
		.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS, .features = UCP_FEATURE_TAG, .estimated_num_eps = size,
	};
	// Go moves a goroutine from thread to thread.
	ucp_worker_params_t worker = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE, .thread_mode = UCS_THREAD_MODE_SERIALIZED};
	if (ok(u, "ucp_init", lib.ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &params, NULL, &u->context)))
		ok(u, "ucp_worker_create", lib.ucp_worker_create(u->context, &worker, &u->worker));
	return u;
}
