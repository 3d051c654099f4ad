/* The program's MPI library, whichever ABI it has. Nothing here needs that library's header: its functions and
 * constants are looked up when the program starts MPI. */
#ifndef TUTTI_HOST_H
#define TUTTI_HOST_H

#include <stdbool.h>
#include <stdint.h>

/* A handle is a pointer, or in MPICH's ABI an int. Either passes in a word. One that the host writes must be zero
 * beforehand, and one that the program passes goes through handle_of. */
typedef uintptr_t handle;

/* A constant as each ABI has it. */
struct constant {
	const char *open_mpi; /* the symbol whose address it is */
	uint32_t mpich, standard;
};

/* Room for an MPI_Status of any ABI. */
typedef struct {
	int64_t words[8];
} status;

typedef int attribute_copy_fn(handle comm, int key, void *extra, void *in, void *out, int *copied);
typedef int attribute_delete_fn(handle comm, int key, void *value, void *extra);
typedef void error_fn(void *comm, int *code, ...);

/* The functions that every ABI has, without their PMPI_. */
#define HOST_FUNCTIONS(X) \
	X(Abort, handle, int) \
	X(Allreduce, const void *, void *, int, handle, handle, handle) \
	X(Cancel, handle *) \
	X(Cart_shift, handle, int, int, int *, int *) \
	X(Cartdim_get, handle, int *) \
	X(Comm_call_errhandler, handle, int) \
	X(Comm_create_errhandler, error_fn *, handle *) \
	X(Comm_create_keyval, attribute_copy_fn *, attribute_delete_fn *, int *, void *) \
	X(Comm_dup, handle, handle *) \
	X(Comm_free, handle *) \
	X(Comm_get_attr, handle, int, void *, int *) \
	X(Comm_get_name, handle, char *, int *) \
	X(Comm_group, handle, handle *) \
	X(Comm_idup, handle, handle *, handle *) \
	X(Comm_rank, handle, int *) \
	X(Comm_set_attr, handle, int, void *) \
	X(Comm_set_errhandler, handle, handle) \
	X(Comm_size, handle, int *) \
	X(Comm_test_inter, handle, int *) \
	X(Dist_graph_neighbors, handle, int, int *, int *, int, int *, int *) \
	X(Dist_graph_neighbors_count, handle, int *, int *, int *) \
	X(Errhandler_free, handle *) \
	X(Get_elements_x, status *, handle, int64_t *) \
	X(Graph_neighbors, handle, int, int, int *) \
	X(Graph_neighbors_count, handle, int, int *) \
	X(Group_compare, handle, handle, int *) \
	X(Group_free, handle *) \
	X(Group_translate_ranks, handle, int, const int *, handle, int *) \
	X(Iallreduce, const void *, void *, int, handle, handle, handle, handle *) \
	X(Ibarrier, handle, handle *) \
	X(Iprobe, int, int, handle, int *, status *) \
	X(Irecv, void *, int, handle, int, int, handle, handle *) \
	X(Isend, const void *, int, handle, int, int, handle, handle *) \
	X(Op_commutative, handle, int *) \
	X(Pack, const void *, int, handle, void *, int, int *, handle) \
	X(Query_thread, int *) \
	X(Recv_init, void *, int, handle, int, int, handle, handle *) \
	X(Reduce_local, const void *, void *, int, handle, handle) \
	X(Request_free, handle *) \
	X(Request_get_status, handle, int *, status *) \
	X(Sendrecv, const void *, int, handle, int, int, void *, int, handle, int, int, handle, status *) \
	X(Test, handle *, int *, status *) \
	X(Topo_test, handle, int *) \
	X(Type_commit, handle *) \
	X(Type_contiguous, int, handle, handle *) \
	X(Type_create_keyval, attribute_copy_fn *, attribute_delete_fn *, int *, void *) \
	X(Type_create_struct, int, const int *, const intptr_t *, const void *, handle *) \
	X(Type_free, handle *) \
	X(Type_get_attr, handle, int, void *, int *) \
	X(Type_get_contents, handle, int, int, int, int *, intptr_t *, handle *) \
	X(Type_get_envelope, handle, int *, int *, int *, int *) \
	X(Type_get_extent_x, handle, int64_t *, int64_t *) \
	X(Type_get_true_extent_x, handle, int64_t *, int64_t *) \
	X(Type_set_attr, handle, int, void *) \
	X(Type_size_x, handle, int64_t *) \
	X(Unpack, const void *, int, int *, void *, int, handle, handle) \
	X(Wait, handle *, status *)

/* Those of MPI 4, which may be null. */
#define HOST_LARGE_FUNCTIONS(X) \
	X(Type_get_contents_c, handle, int64_t, int64_t, int64_t, int64_t, int *, intptr_t *, int64_t *, handle *) \
	X(Type_get_envelope_c, handle, int64_t *, int64_t *, int64_t *, int64_t *, int *)

enum abi { ABI_OPEN_MPI, ABI_MPICH, ABI_STANDARD };

extern struct host {
	enum abi abi;
	handle handle_mask;
	int (*is_revoked)(handle comm, int *flag); /* null unless it is Open MPI's */
	const void *in_place;
	int identical;
	handle word, max, bitwise_or;
	int err_other, err_request, err_in_status;
	int status_size, error_in_status; /* the second is the offset of MPI_ERROR */
	int cartesian, graph, distributed_graph;
	handle world, self, comm_null, type_null, op_null, request_null, byte, packed, integer, min;

	/* Optional. Reports whether the host has made a datatype for its own ends, and cannot say how. */
	bool (*is_private)(handle type);

#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
	HOST_FUNCTIONS(DECLARE)
	HOST_LARGE_FUNCTIONS(DECLARE)
#undef DECLARE
} host;

enum { UNDEFINED = -32766 }; /* in every ABI */

/* Fills in host. Returns null, or what is wrong with the library. */
const char *host_recognise(void);

/* Returns what the library says of itself. */
const char *host_version(void);

/* Returns the definition that follows Tutti's own, even in a library that was loaded late and privately. */
void *host_symbol(const char *name);

/* Returns 0 if the host lacks the constant. */
handle host_constant(struct constant constant);

/* Makes calls on the communicator return their errors. */
void host_return_errors(handle comm);

/* MPI_STATUS_IGNORE is 0 or 1, as is MPI_STATUSES_IGNORE. */
static inline bool is_ignored(const void *statuses) { return (uintptr_t)statuses <= 1; }

static inline handle handle_of(handle word) { return word & host.handle_mask; }

static inline handle handle_at(const void *array, int i)
{
	return host.abi == ABI_MPICH ? ((const uint32_t *)array)[i] : ((const handle *)array)[i];
}

static inline void handle_put(void *array, int i, handle value)
{
	if (host.abi == ABI_MPICH)
		((uint32_t *)array)[i] = value;
	else
		((handle *)array)[i] = value;
}

#endif
