// A libfabric that wraps the real one, for one endpoint in a process.
//
// Beside the calls, MOCK_FAIL may be "send": the packet is lost, and only the completion queue says so, without a context
// if it was injected. Like efa, it aborts for want of an event queue. MOCK_PROVIDER renames the provider.
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#include "mock.h"

// PATCH gives an object a copy of its table of operations, and keeps the library's as real_TABLE.
#define TABLE(type, name) static struct type *real_##name, name
#define PATCH(field, name) (real_##name = (field), name = *(field), (field) = &name)
#define UNLESS_FAILING(call, real) return fails(call) ? -FI_EIO : (real)

TABLE(fi_ops_fabric, fabric_ops);
TABLE(fi_ops_domain, domain_ops);
TABLE(fi_ops_mr, mr_ops);
TABLE(fi_ops_av, av_ops);
TABLE(fi_ops_cq, cq_ops);
TABLE(fi_ops, ep_ops);
TABLE(fi_ops_cm, cm_ops);
TABLE(fi_ops_tagged, tagged_ops);

static bool has_events;
static char *real_provider;
static void *lost[256]; // the contexts of sends
static unsigned losses;

static ssize_t lose(void *context) {
	if (losses == sizeof lost / sizeof *lost) return -FI_EAGAIN;
	lost[losses++] = context;
	return 0;
}

static ssize_t tagged_send(struct fid_ep *ep, const void *data, size_t length, void *key, fi_addr_t to, uint64_t tag, void *context) {
	if (fails("send")) return lose(context);
	UNLESS_FAILING("fi_tsend", real_tagged_ops->send(ep, data, length, key, to, tag, context));
}

static ssize_t inject(struct fid_ep *ep, const void *data, size_t length, fi_addr_t to, uint64_t tag) {
	return fails("send") ? lose(NULL) : real_tagged_ops->inject(ep, data, length, to, tag);
}

static ssize_t receive(struct fid_ep *ep, void *data, size_t length, void *key, fi_addr_t from, uint64_t tag, uint64_t ignore, void *context) {
	UNLESS_FAILING("fi_trecv", real_tagged_ops->recv(ep, data, length, key, from, tag, ignore, context));
}

static ssize_t read_queue(struct fid_cq *cq, void *entries, size_t most) {
	UNLESS_FAILING("fi_cq_read", losses ? -FI_EAVAIL : real_cq_ops->read(cq, entries, most));
}

static ssize_t read_error(struct fid_cq *cq, struct fi_cq_err_entry *entry, uint64_t flags) {
	if (!losses) return real_cq_ops->readerr(cq, entry, flags);
	*entry = (struct fi_cq_err_entry){.op_context = lost[--losses], .err = FI_EHOSTUNREACH};
	return 1;
}

static int get_name(fid_t fid, void *name, size_t *length) { UNLESS_FAILING("fi_getname", real_cm_ops->getname(fid, name, length)); }

static int insert(struct fid_av *av, const void *name, size_t count, fi_addr_t *out, uint64_t flags, void *context) {
	UNLESS_FAILING("fi_av_insert", real_av_ops->insert(av, name, count, out, flags, context));
}

static int bind_to(struct fid *ep, struct fid *other, uint64_t flags) {
	has_events |= other->fclass == FI_CLASS_EQ;
	UNLESS_FAILING("fi_ep_bind", real_ep_ops->bind(ep, other, flags));
}

static int control(struct fid *ep, int command, void *argument) {
	if (!has_events) abort();
	UNLESS_FAILING("fi_enable", real_ep_ops->control(ep, command, argument));
}

static int register_memory(struct fid *domain, const void *memory, size_t length, uint64_t access, uint64_t offset, uint64_t key,
                           uint64_t flags, struct fid_mr **mr, void *context) {
	UNLESS_FAILING("fi_mr_reg", real_mr_ops->reg(domain, memory, length, access, offset, key, flags, mr, context));
}

static int open_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep, void *context) {
	int error = fails("fi_endpoint") ? -FI_EIO : real_domain_ops->endpoint(domain, info, ep, context);
	if (error) return error;
	PATCH((*ep)->fid.ops, ep_ops), ep_ops.bind = bind_to, ep_ops.control = control;
	PATCH((*ep)->cm, cm_ops), cm_ops.getname = get_name;
	PATCH((*ep)->tagged, tagged_ops), tagged_ops.send = tagged_send, tagged_ops.inject = inject, tagged_ops.recv = receive;
	return 0;
}

static int open_av(struct fid_domain *domain, struct fi_av_attr *attr, struct fid_av **av, void *context) {
	int error = fails("fi_av_open") ? -FI_EIO : real_domain_ops->av_open(domain, attr, av, context);
	if (!error) PATCH((*av)->ops, av_ops), av_ops.insert = insert;
	return error;
}

static int open_cq(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **cq, void *context) {
	int error = fails("fi_cq_open") ? -FI_EIO : real_domain_ops->cq_open(domain, attr, cq, context);
	if (!error) PATCH((*cq)->ops, cq_ops), cq_ops.read = read_queue, cq_ops.readerr = read_error;
	return error;
}

static int open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **domain, void *context) {
	int error = fails("fi_domain") ? -FI_EIO : real_fabric_ops->domain(fabric, info, domain, context);
	if (error) return error;
	PATCH((*domain)->ops, domain_ops), domain_ops.endpoint = open_endpoint, domain_ops.av_open = open_av, domain_ops.cq_open = open_cq;
	PATCH((*domain)->mr, mr_ops), mr_ops.reg = register_memory;
	return 0;
}

static void rename_provider(struct fi_fabric_attr *attr, const char *name) {
	free(attr->prov_name);
	attr->prov_name = strdup(name);
}

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context) {
	if (real_provider) rename_provider(attr, real_provider);
	int error = fails("fi_fabric") ? -FI_EIO : REAL(fi_fabric)(attr, fabric, context);
	if (!error) PATCH((*fabric)->ops, fabric_ops), fabric_ops.domain = open_domain;
	return error;
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags, const struct fi_info *hints, struct fi_info **offers) {
	int error = fails("fi_getinfo") ? -FI_EIO : REAL(fi_getinfo)(version, node, service, flags, hints, offers);
	if (!error && getenv("MOCK_PROVIDER")) {
		real_provider = strdup((*offers)->fabric_attr->prov_name);
		rename_provider((*offers)->fabric_attr, getenv("MOCK_PROVIDER"));
	}
	return error;
}

uint32_t fi_version(void) { return REAL(fi_version)(); }
struct fi_info *fi_dupinfo(const struct fi_info *info) { return REAL(fi_dupinfo)(info); }
void fi_freeinfo(struct fi_info *info) { REAL(fi_freeinfo)(info); }
const char *fi_strerror(int error) { return REAL(fi_strerror)(error); }
