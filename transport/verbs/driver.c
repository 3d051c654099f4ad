//go:build tutti_verbs

#include "driver.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <sys/resource.h>

// The header makes macros of these, for newer forms that are not needed here.
#undef ibv_query_port
#undef ibv_reg_mr

#define FUNCTIONS(X) \
	X(ibv_get_device_list) X(ibv_free_device_list) X(ibv_get_device_name) X(ibv_open_device) X(ibv_close_device) \
	X(ibv_query_port) X(ibv_query_gid) X(ibv_alloc_pd) X(ibv_dealloc_pd) X(ibv_create_cq) X(ibv_destroy_cq) \
	X(ibv_create_srq) X(ibv_destroy_srq) X(ibv_create_qp) X(ibv_modify_qp) X(ibv_destroy_qp) X(ibv_reg_mr) \
	X(ibv_dereg_mr) X(ibv_wc_status_str) X(ibv_query_device) X(ibv_get_async_event) X(ibv_ack_async_event) \
	X(ibv_event_type_str)
LOADER(tutti_verbs_load, "libibverbs.so.1", FUNCTIONS)

// The queues hold all that package fabric can have under way. Reads are bounded here, so that the completion
// queue need not grow with the job.
enum { RECEIVES = 64, SENDS = 32, SENDS_PER_PEER = 16, READS = 32, INLINE = 128 };

struct address {
	union ibv_gid gid;
	uint32_t qp;
	uint16_t lid;
	uint8_t mtu;
	uint8_t needs_header; // a global route header, as on Ethernet and on a virtual function of InfiniBand
};

struct verbs {
	struct device device;
	struct path path;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct address own;
	uint32_t most_inline;
	int reads, most_qps;
	struct ibv_qp *qps[]; // by rank
};

static bool refused(struct verbs *v, const char *what, int error) {
	struct rlimit limit;
	if ((error == ENOMEM || error == EPERM) && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
		return fail(&v->device, "cannot %s: %s; locked memory is limited to %lu KiB, so raise ulimit -l", what, strerror(error),
		            (unsigned long)limit.rlim_cur >> 10);
	return fail(&v->device, "cannot %s: %s", what, strerror(error));
}

// No call tells how much a device can inline.
static struct ibv_qp *create_qp(struct verbs *v, int rank) {
	for (int most = v->most_inline; most >= 0; most -= INLINE / 4) {
		struct ibv_qp *qp = lib.ibv_create_qp(v->pd, &(struct ibv_qp_init_attr){
			.qp_context = (void *)(intptr_t)rank, .send_cq = v->cq, .recv_cq = v->cq, .srq = v->srq, .qp_type = IBV_QPT_RC, .sq_sig_all = 1,
			.cap = {.max_send_wr = SENDS_PER_PEER, .max_send_sge = 1, .max_inline_data = most},
		});
		if (qp) {
			v->most_inline = most;
			return qp;
		}
	}
	return NULL;
}

static bool address(struct device *d, int rank) {
	struct verbs *v = (struct verbs *)d;
	struct ibv_qp *qp = v->qps[rank] = v->qps[rank] ? v->qps[rank] : create_qp(v, rank);
	if (!qp) {
		int error = errno;
		char what[96];
		snprintf(what, sizeof what, "create a queue pair, of which the device has %d for all its processes", v->most_qps);
		return refused(v, what, error);
	}

	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT, .pkey_index = v->path.pkey, .port_num = v->path.port, .qp_access_flags = IBV_ACCESS_REMOTE_READ,
	};
	int error = lib.ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
	if (error) return refused(v, "bind a queue pair to its port and P_Key", error);
	v->own.qp = qp->qp_num;
	memcpy(d->address, &v->own, d->address_length = sizeof v->own);
	return true;
}

static bool connect_to(struct device *d, int rank, const void *bytes, size_t length) {
	struct verbs *v = (struct verbs *)d;
	struct address peer;
	if (length != sizeof peer) return fail(d, "the peer's address is garbled");
	memcpy(&peer, bytes, length);

	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR, .path_mtu = peer.mtu < v->own.mtu ? peer.mtu : v->own.mtu, .dest_qp_num = peer.qp,
		.max_dest_rd_atomic = 1, .min_rnr_timer = 6, // 80 µs
		.ah_attr = {
			.dlid = peer.lid, .sl = v->path.service_level, .port_num = v->path.port,
			.is_global = v->own.needs_header || peer.needs_header || peer.gid.global.subnet_prefix != v->own.gid.global.subnet_prefix,
			.grh = {.dgid = peer.gid, .sgid_index = v->path.gid, .hop_limit = 64, .traffic_class = v->path.traffic_class},
		},
	};
	int error = lib.ibv_modify_qp(v->qps[rank], &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
	                              IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	if (error) return refused(v, "find a path to the peer's port", error);

	// A receiver that has no slot is asked again without end, so one that is only slow is never given up.
	attr = (struct ibv_qp_attr){.qp_state = IBV_QPS_RTS, .timeout = v->path.timeout, .retry_cnt = 7, .rnr_retry = 7, .max_rd_atomic = 1};
	error = lib.ibv_modify_qp(v->qps[rank], &attr, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
	                          IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
	return !error || refused(v, "start a queue pair", error);
}

static void disconnect(struct device *d, int rank) {
	struct ibv_qp *qp = ((struct verbs *)d)->qps[rank];
	if (qp) lib.ibv_modify_qp(qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE);
}

static bool register_memory(struct device *d, void *memory, size_t length, bool writable, struct region *r) {
	struct verbs *v = (struct verbs *)d;
	struct ibv_mr *mr = lib.ibv_reg_mr(v->pd, memory, length, writable ? IBV_ACCESS_LOCAL_WRITE : IBV_ACCESS_REMOTE_READ);
	if (!mr) return refused(v, "register memory", errno);
	r->handle = mr;
	r->key = mr->rkey;
	return true;
}

static void deregister_memory(struct region *r) { lib.ibv_dereg_mr(r->handle); }

static enum outcome start(struct device *d, const struct op *op) {
	struct verbs *v = (struct verbs *)d;
	struct ibv_mr *mr = ((struct region *)op->handle)->handle;
	struct ibv_sge data = {op->address, op->length, mr->lkey};
	int error;
	if (op->kind == RECEIVE_PACKET) {
		struct ibv_recv_wr wr = {.wr_id = op->id, .sg_list = &data, .num_sge = 1}, *bad;
		error = ibv_post_srq_recv(v->srq, &wr, &bad);
	} else {
		struct ibv_send_wr wr = {.wr_id = op->id, .sg_list = &data, .num_sge = 1, .opcode = IBV_WR_SEND}, *bad;
		if (op->kind == RECEIVE_BULK) {
			if (v->reads == READS) return BUSY;
			wr.opcode = IBV_WR_RDMA_READ;
			wr.wr.rdma.remote_addr = op->remote;
			wr.wr.rdma.rkey = op->key;
		} else if (op->length <= v->most_inline) {
			wr.send_flags = IBV_SEND_INLINE;
		}
		error = ibv_post_send(v->qps[op->rank], &wr, &bad);
		v->reads += !error && op->kind == RECEIVE_BULK;
	}
	if (error == ENOMEM) return BUSY;
	return !error || refused(v, "post a request", error) ? STARTED : FAILED;
}

// An adapter or a queue that has failed may complete nothing more, and says so only by an event.
static void read_events(struct verbs *v) {
	for (struct ibv_async_event event; lib.ibv_get_async_event(v->context, &event) == 0; lib.ibv_ack_async_event(&event)) {
		const char *what = lib.ibv_event_type_str(event.event_type);
		switch (event.event_type) {
		case IBV_EVENT_QP_FATAL:
		case IBV_EVENT_QP_REQ_ERR:
		case IBV_EVENT_QP_ACCESS_ERR:
			complete(&v->device, (struct completion){.rank = (intptr_t)event.element.qp->qp_context, .failure = what});
			break;
		case IBV_EVENT_DEVICE_FATAL:
		case IBV_EVENT_CQ_ERR:
		case IBV_EVENT_SRQ_ERR:
			fail(&v->device, "the adapter has failed: %s; see dmesg", what);
			break_down(&v->device);
			break;
		default: // a port that goes down may come back before the retries are spent
			break;
		}
	}
}

static void poll_once(struct device *d) {
	struct verbs *v = (struct verbs *)d;
	struct ibv_wc done[16];
	int n = ibv_poll_cq(v->cq, sizeof done / sizeof *done, done);
	if (n < 0) {
		fail(d, "the adapter's completion queue has failed; see dmesg");
		break_down(d);
		return;
	}
	if (n == 0 && events_are_due(d)) read_events(v);
	for (struct ibv_wc *c = done; c < done + n; c++) {
		v->reads -= (uint8_t)c->wr_id == RECEIVE_BULK; // the opcode of one that has failed is undefined
		complete(d, (struct completion){c->wr_id, 0, c->byte_len, c->status ? lib.ibv_wc_status_str(c->status) : NULL});
	}
}

static void stop(struct device *d) {
	struct verbs *v = (struct verbs *)d;
	for (int rank = 0; rank < d->size; rank++)
		if (v->qps[rank]) lib.ibv_destroy_qp(v->qps[rank]);
	if (v->srq) lib.ibv_destroy_srq(v->srq);
}

static void close_all(struct device *d) {
	struct verbs *v = (struct verbs *)d;
	if (v->cq) lib.ibv_destroy_cq(v->cq);
	if (v->pd) lib.ibv_dealloc_pd(v->pd);
	if (v->context) lib.ibv_close_device(v->context);
}

static bool open_device(struct verbs *v, const char *name) {
	struct ibv_device **list = lib.ibv_get_device_list(NULL), **found = list;
	if (!list) return refused(v, "list the RDMA devices (is the module ib_uverbs loaded?)", errno);
	while (*found && strcmp(lib.ibv_get_device_name(*found), name) != 0) found++;
	if (!*found)
		fail(&v->device, "libibverbs does not list %s; install ibverbs-providers, and give a container /dev/infiniband", name);
	else if (!(v->context = lib.ibv_open_device(*found)))
		refused(v, "open the device", errno);
	lib.ibv_free_device_list(list);
	return v->context;
}

static bool check_limits(struct verbs *v, long connections) {
	struct ibv_device_attr has;
	int error = lib.ibv_query_device(v->context, &has);
	if (error) return refused(v, "query the device", error);
	const struct {
		const char *name;
		long has, needed;
	} limits[] = {
		{"max_srq", has.max_srq, 1}, {"max_srq_wr", has.max_srq_wr, RECEIVES}, {"max_qp_wr", has.max_qp_wr, SENDS_PER_PEER},
		{"max_cqe", has.max_cqe, RECEIVES + SENDS + READS}, {"max_qp_rd_atom", has.max_qp_rd_atom, 1},
	};
	for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
		if (limits[i].has < limits[i].needed)
			return fail(&v->device, "the device's %s is %ld, and %ld is needed", limits[i].name, limits[i].has, limits[i].needed);
	return connections <= (v->most_qps = has.max_qp) ||
	       fail(&v->device, "the job may need %ld queue pairs on a device that has %d; if few of its ranks talk to each other, "
	            "set TUTTI_TRANSPORT=shm,verbs", connections, has.max_qp);
}

static bool open_queues(struct verbs *v) {
	if (fcntl(v->context->async_fd, F_SETFL, O_NONBLOCK)) return refused(v, "poll for the device's events", errno);
	struct ibv_port_attr port = {0};
	int error = lib.ibv_query_port(v->context, v->path.port, (struct _compat_ibv_port_attr *)&port);
	if (error) return refused(v, "query the port", error);
	if (lib.ibv_query_gid(v->context, v->path.port, v->path.gid, &v->own.gid)) return refused(v, "query the GID", errno);
	v->own.lid = port.lid;
	v->own.mtu = port.active_mtu;
	v->own.needs_header = port.link_layer == IBV_LINK_LAYER_ETHERNET || port.flags & IBV_QPF_GRH_REQUIRED;

	if (!(v->pd = lib.ibv_alloc_pd(v->context))) return refused(v, "allocate a protection domain", errno);
	if (!(v->cq = lib.ibv_create_cq(v->context, RECEIVES + SENDS + READS, NULL, NULL, 0)))
		return refused(v, "create a completion queue", errno);
	v->srq = lib.ibv_create_srq(v->pd, &(struct ibv_srq_init_attr){.attr = {.max_wr = RECEIVES, .max_sge = 1}});
	return v->srq || refused(v, "create a shared receive queue", errno);
}

void *tutti_verbs_open(int size, long connections, const char *device, struct path path) {
	static const struct driver driver = {
		address, connect_to, disconnect, register_memory, deregister_memory, start, poll_once, stop, close_all,
	};
	struct verbs *v = new_device(&driver, sizeof *v + size * sizeof *v->qps, size);
	v->path = path;
	v->most_inline = INLINE;
	if (open_device(v, device) && check_limits(v, connections)) open_queues(v);
	return v;
}
