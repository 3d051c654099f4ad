#include "handover.h"

#include "../api/call.h"
#include "devices.h"
#include "session.h"

enum { LONG_BYTES = 32 << 10, CALLS_BETWEEN_VOTES = 64 };

bool handover_expected(handle comm)
{
	if (session.settings.serve_devices)
		return false;
	int own = !devices_expected(), none = true;
	host.Allreduce(&own, &none, 1, host.integer, host.min, comm);
	return !none;
}

enum weight weigh(enum kind kind, size_t src_bytes, size_t dst_bytes, bool on_device)
{
	switch (kind) {
	case BARRIER:
		return LIGHT;
	case GATHERV: case SCATTERV: case ALLTOALLV: case NEIGHBOR: /* where no rank knows the others' lengths */
		return on_device && src_bytes + dst_bytes >= LONG_BYTES ? LONG_ON_DEVICE : MAYBE_LONG;
	default:
		if ((reduces(kind) || kind == GATHER ? src_bytes : dst_bytes) < LONG_BYTES)
			return LIGHT;
		return on_device ? LONG_ON_DEVICE : MAYBE_LONG;
	}
}

int handover_count(struct handover *handover, tutti_comm *comm, enum weight weight)
{
	handover->wanted |= weight == LONG_ON_DEVICE;
	unsigned n = ++handover->calls;
	if (n & (n - 1) && n % CALLS_BETWEEN_VOTES)
		return TUTTI_OK;
	return submit(&(struct call){
		.comm = comm, .kind = ALLREDUCE, .name = "gpu_vote", .op = &(tutti_op){.code = TUTTI_LOR, .type = TUTTI_BOOL}, .element_size = 1,
		.src = {(char *)&handover->wanted, 1, 0, NULL}, .dst = {(char *)&handover->done, 1, 0, NULL},
	});
}
