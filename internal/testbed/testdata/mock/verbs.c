// A libibverbs for the devices that /sys lists. A packet is a datagram on a Unix socket, and an RDMA read is
// process_vm_readv, after a look at the peer's keys.
//
// Beside the calls, MOCK_FAIL may be "send" or "read", whose completions fail, or "adapter", which falls silent but for
// an event. MOCK_ABSENT names a device that is not listed. With MOCK_ISLANDS=1, packets between devices vanish.
// MOCK_MAX_QP is a limit, and MOCK_LOG=1 has each device say what it has done.
#include <dirent.h>
#include <infiniband/verbs.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include "mock.h"

#undef ibv_query_port
#undef ibv_reg_mr

enum { DEVICES = 4, KEYS = 256, RECEIVES = 64, SENDS = 16 };

struct address { // in a GID
	int32_t pid, device;
	struct context *context;
};

struct qp {
	struct ibv_qp base;
	struct qp *next;
	struct address peer;
	int socket;
	struct {
		struct ibv_send_wr wr;
		struct ibv_sge data;
	} queue[SENDS];
	unsigned posted, done;
};

struct context {
	struct ibv_context base;
	struct address own;
	int socket;
	struct qp *qps;
	struct {
		uint64_t id;
		struct ibv_sge data;
	} receives[RECEIVES];
	unsigned posted, taken;
	struct key {
		struct ibv_mr mr;
		int access;
	} keys[KEYS];
	unsigned registrations, packets, reads, service_level, traffic_class;
	bool has_told;
};

static struct ibv_device devices[DEVICES];

static struct sockaddr_un socket_of(struct address a) {
	struct sockaddr_un name = {.sun_family = AF_UNIX};
	snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "mock %d %p", a.pid, (void *)a.context);
	return name;
}

static bool allows(const struct key *k, uint32_t key, uint64_t address, uint32_t length, int access) {
	uint64_t start = (uint64_t)k->mr.addr;
	return k->mr.rkey == key && (k->access & access) == access && start <= address && address + length <= start + k->mr.length;
}

// A mistake of the caller's must not pass for one of the failures that a test expects.
static void require(bool holds, const char *what) {
	if (holds) return;
	fprintf(stderr, "mock: wrong: %s\n", what);
	abort();
}

static bool read_from(pid_t pid, void *to, uint64_t from, size_t length) {
	return process_vm_readv(pid, &(struct iovec){to, length}, 1, &(struct iovec){(void *)from, length}, 1, 0) == (ssize_t)length;
}

// perform returns the status of a request, or -1 if it has to wait.
static int perform(struct context *c, struct qp *qp, const struct ibv_send_wr *wr, const struct ibv_sge *data) {
	bool reads = wr->opcode == IBV_WR_RDMA_READ;
	if (qp->base.state == IBV_QPS_ERR) return IBV_WC_WR_FLUSH_ERR;
	if (fails(reads ? "read" : "send")) return IBV_WC_RETRY_EXC_ERR;
	if (is_set("MOCK_ISLANDS", "1") && qp->peer.device != c->own.device) return -1;
	require(allows(&c->keys[data->lkey % KEYS], data->lkey, data->addr, data->length, reads ? IBV_ACCESS_LOCAL_WRITE : 0),
	        "a request's memory is not registered");
	if (reads) {
		struct key key;
		uint32_t rkey = wr->wr.rdma.rkey;
		c->reads++;
		if (!read_from(qp->peer.pid, (void *)data->addr, wr->wr.rdma.remote_addr, data->length) ||
		    !read_from(qp->peer.pid, &key, (uint64_t)&qp->peer.context->keys[rkey % KEYS], sizeof key))
			return IBV_WC_RETRY_EXC_ERR;
		return allows(&key, rkey, wr->wr.rdma.remote_addr, data->length, IBV_ACCESS_REMOTE_READ) ? IBV_WC_SUCCESS : IBV_WC_REM_ACCESS_ERR;
	}
	struct sockaddr_un to = socket_of(qp->peer);
	if (sendto(qp->socket, (void *)data->addr, data->length, MSG_DONTWAIT, (struct sockaddr *)&to, sizeof to) < 0)
		return errno == EAGAIN || errno == EINTR ? -1 : IBV_WC_RETRY_EXC_ERR;
	c->packets++;
	return IBV_WC_SUCCESS;
}

static int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *out) {
	struct context *c = (struct context *)cq->context;
	int n = 0;
	if (fails("ibv_poll_cq")) return -1;
	if (fails("adapter")) return 0;
	for (struct qp *qp = c->qps; qp; qp = qp->next) {
		for (; qp->done != qp->posted && n < most; qp->done++) {
			struct ibv_send_wr *wr = &qp->queue[qp->done % SENDS].wr;
			int status = perform(c, qp, wr, &qp->queue[qp->done % SENDS].data);
			if (status < 0) break;
			if (status != IBV_WC_SUCCESS) qp->base.state = IBV_QPS_ERR;
			out[n++] = (struct ibv_wc){.wr_id = wr->wr_id, .status = status};
		}
	}
	for (; c->taken != c->posted && n < most; c->taken++) {
		struct ibv_sge *data = &c->receives[c->taken % RECEIVES].data;
		ssize_t length = recv(c->socket, (void *)data->addr, data->length, MSG_DONTWAIT);
		if (length < 0) break;
		out[n++] = (struct ibv_wc){.wr_id = c->receives[c->taken % RECEIVES].id, .byte_len = length};
	}
	return n;
}

static int post_send(struct ibv_qp *base, struct ibv_send_wr *wr, struct ibv_send_wr **bad) {
	struct qp *qp = (struct qp *)base;
	if (fails("ibv_post_send")) return EIO;
	if (qp->posted - qp->done == SENDS) return ENOMEM;
	require(base->state == IBV_QPS_RTS || base->state == IBV_QPS_ERR, "a queue pair is not ready to send");
	qp->queue[qp->posted % SENDS].wr = *wr;
	qp->queue[qp->posted++ % SENDS].data = *wr->sg_list;
	return 0;
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad) {
	struct context *c = (struct context *)srq->context;
	if (fails("ibv_post_srq_recv")) return EIO;
	require(c->posted - c->taken < RECEIVES, "the receive queue overflows");
	c->receives[c->posted % RECEIVES].id = wr->wr_id;
	c->receives[c->posted++ % RECEIVES].data = *wr->sg_list;
	return 0;
}

struct ibv_device **ibv_get_device_list(int *count) {
	if (fails("ibv_get_device_list")) return NULL;
	struct ibv_device **list = calloc(DEVICES + 1, sizeof *list);
	DIR *listed = opendir("/sys/class/infiniband");
	int n = 0;
	for (struct dirent *entry; (entry = readdir(listed));) {
		unsigned i;
		if (sscanf(entry->d_name, "mock%u", &i) != 1 || i >= DEVICES || is_set("MOCK_ABSENT", entry->d_name)) continue;
		snprintf(devices[i].name, sizeof devices[i].name, "mock%u", i);
		list[n++] = &devices[i];
	}
	closedir(listed);
	return list;
}

void ibv_free_device_list(struct ibv_device **list) { free(list); }
const char *ibv_get_device_name(struct ibv_device *device) { return device->name; }

struct ibv_context *ibv_open_device(struct ibv_device *device) {
	if (fails("ibv_open_device")) return NULL;
	struct context *c = calloc(1, sizeof *c);
	c->base = (struct ibv_context){
		.device = device, .ops = {.poll_cq = poll_cq, .post_send = post_send, .post_srq_recv = post_srq_recv},
		.async_fd = eventfd(0, EFD_CLOEXEC),
	};
	c->own = (struct address){getpid(), device - devices, c};
	c->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un name = socket_of(c->own);
	if (bind(c->socket, (struct sockaddr *)&name, sizeof name) == 0) return &c->base;
	errno = EMFILE;
	return NULL;
}

int ibv_close_device(struct ibv_context *context) {
	struct context *c = (struct context *)context;
	require(!c->qps, "a queue pair is left");
	for (int i = 0; i < KEYS; i++) require(!c->keys[i].mr.rkey, "memory is left registered");
	if (is_set("MOCK_LOG", "1"))
		fprintf(stderr, "mock: %s had service level %u, traffic class %u, %u registrations, %u reads and %u packets\n",
		        context->device->name, c->service_level, c->traffic_class, c->registrations, c->reads, c->packets);
	close(c->socket);
	close(context->async_fd);
	free(c);
	return 0;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *has) {
	const char *qps = getenv("MOCK_MAX_QP");
	*has = (struct ibv_device_attr){
		.max_qp = qps ? atoi(qps) : 1000, .max_qp_wr = SENDS, .max_srq = 1, .max_srq_wr = RECEIVES, .max_cqe = 1000, .max_qp_rd_atom = 1,
	};
	return fails("ibv_query_device") ? EIO : 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port, struct _compat_ibv_port_attr *attr) {
	((struct ibv_port_attr *)attr)->active_mtu = IBV_MTU_4096;
	return fails("ibv_query_port") ? EIO : 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid) {
	memcpy(gid, &((struct context *)context)->own, sizeof *gid);
	return fails("ibv_query_gid") ? -1 : 0;
}

#define MAKE(type, call, owner) \
	struct type *made = fails(call) ? NULL : calloc(1, sizeof *made); \
	if (made) made->context = owner; \
	return made

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context) { MAKE(ibv_pd, "ibv_alloc_pd", context); }
struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr) { MAKE(ibv_srq, "ibv_create_srq", pd->context); }
struct ibv_cq *ibv_create_cq(struct ibv_context *context, int size, void *own, struct ibv_comp_channel *channel, int vector) {
	MAKE(ibv_cq, "ibv_create_cq", context);
}

int ibv_dealloc_pd(struct ibv_pd *pd) { return free(pd), 0; }
int ibv_destroy_srq(struct ibv_srq *srq) { return free(srq), 0; }
int ibv_destroy_cq(struct ibv_cq *cq) { return free(cq), 0; }

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr) {
	struct context *c = (struct context *)pd->context;
	int own = fails("ibv_create_qp") ? -1 : socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (own < 0) return NULL;
	struct qp *qp = calloc(1, sizeof *qp);
	*qp = (struct qp){.base = {.context = pd->context, .qp_context = attr->qp_context}, .next = c->qps, .socket = own};
	c->qps = qp;
	return &qp->base;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask) {
	struct context *c = (struct context *)qp->context;
	if (fails("ibv_modify_qp")) return EIO;
	if ((qp->state = attr->qp_state) == IBV_QPS_RTR) {
		memcpy(&((struct qp *)qp)->peer, &attr->ah_attr.grh.dgid, sizeof c->own);
		c->service_level = attr->ah_attr.sl;
		c->traffic_class = attr->ah_attr.grh.traffic_class;
	}
	return 0;
}

int ibv_destroy_qp(struct ibv_qp *base) {
	struct qp **link = &((struct context *)base->context)->qps, *qp = (struct qp *)base;
	while (*link != qp) link = &(*link)->next;
	*link = qp->next;
	close(qp->socket);
	free(qp);
	return 0;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *memory, size_t length, int access) {
	struct context *c = (struct context *)pd->context;
	if (fails("ibv_reg_mr")) return NULL;
	for (int i = 0; i < KEYS; i++) {
		if (c->keys[i].mr.rkey) continue;
		uint32_t key = ++c->registrations * KEYS + i;
		c->keys[i] = (struct key){{.addr = memory, .length = length, .lkey = key, .rkey = key}, access};
		return &c->keys[i].mr;
	}
	errno = ENOMEM;
	return NULL;
}

int ibv_dereg_mr(struct ibv_mr *mr) { return mr->rkey = 0; }

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event) {
	struct context *c = (struct context *)context;
	if (c->has_told || !fails("adapter")) return errno = EAGAIN, -1;
	c->has_told = true;
	event->event_type = IBV_EVENT_DEVICE_FATAL;
	return 0;
}

void ibv_ack_async_event(struct ibv_async_event *event) {}
const char *ibv_event_type_str(enum ibv_event_type type) { return "a mock event"; }
const char *ibv_wc_status_str(enum ibv_wc_status status) { return "a mock status"; }
