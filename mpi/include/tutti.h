/* Tutti's C API, for those who write an MPI library or another runtime: the host.
 *
 * All ranks of a communicator make the same calls on it in the same order. One thread may use a communicator at a
 * time, except where this file says otherwise, and different communicators may be used at once. When a call returns,
 * Tutti is done with its buffers. The child of a fork gets an error from every call. */
#ifndef TUTTI_H
#define TUTTI_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rises when the API gains something. Nothing is ever taken away. */
#define TUTTI_API_VERSION 2

/* Functions that return int return one of these. A call that fails with TUTTI_ERR_ARGUMENT does not count as made.
 * After any other failure of a collective, the communicator is good only for tutti_comm_shrink and tutti_comm_free. */
enum {
	TUTTI_OK = 0,
	TUTTI_ERR_ARGUMENT = 1,  /* an argument or a setting is wrong */
	TUTTI_ERR_NO_MEMORY = 2, /* memory, shared or not, has run out */
	TUTTI_ERR_MISMATCH = 3,  /* ranks made different calls, or have settings that differ */
	TUTTI_ERR_LOST = 4,      /* a rank that the call needs has died, or has freed the communicator */
	TUTTI_ERR_BROKEN = 5,    /* another rank gave up a call */
	TUTTI_ERR_ABORTED = 6,   /* a rank has ended the job */
	TUTTI_ERR_OTHER = 7,
	TUTTI_ERR_TIMEOUT = 8,   /* see tutti_comm_set_timeout */
	TUTTI_ERR_CANCELLED = 9  /* see tutti_comm_cancel, and the host's interrupted */
};

/* Says why the calling thread's last failed call failed. */
const char *tutti_error(void);

/* ---- The host ---- */

/* Copies each rank's src, of so many bytes, into that rank's block of every rank's dst. Returns 0 on success. */
typedef int tutti_allgather_fn(void *context, void *dst, const void *src, size_t bytes);

/* What a host supplies. Tutti calls these functions only on threads that are inside a call to it. */
typedef struct tutti_host {
	size_t struct_size; /* sizeof(tutti_host); fields beyond it count as zero, and unknown ones are ignored */
	int rank, size;
	void *context; /* the first argument of each function */

	/* Among all ranks, during tutti_init. It carries the job's secret key. */
	tutti_allgather_fn *allgather;

	/* Optional. Advances the host's own traffic while a call waits, without blocking. */
	void (*progress)(void *context);

	/* Optional, all four or none: point-to-point messages, which then carry Tutti's between nodes. Peers are ranks
	 * of the job, and tags are below 32767. Messages with one sender, receiver and tag must match in order.
	 * The first three return 0 on success, and do not block. */
	int (*send)(void *context, const void *data, size_t bytes, int peer, int tag, void **request);
	int (*receive)(void *context, void *data, size_t bytes, int peer, int tag, void **request);
	/* Once a request is done, releases it and sets *done to 1. For a receive, it also sets *bytes to the message's
	 * length. A request for which it fails counts as released. */
	int (*test)(void *context, void *request, int *done, size_t *bytes);
	/* Releases a request that is not done. A receive's data must not be written afterwards. A send's may still be
	 * read, which is the one case in which a call that has failed is not done with its buffers. */
	void (*cancel)(void *context, void *request);

	/* Optional. A thread whose call has waited long asks it some twenty times a second, so an interpreter can run its
	 * signal handlers there. Unless it returns 0, the call fails with TUTTI_ERR_CANCELLED. */
	int (*interrupted)(void *context);
} tutti_host;

/* ---- Communicators ---- */

typedef struct tutti_comm tutti_comm;

/* Joins the job, and gives the communicator of all its ranks. It copies *host. With a null host it finds its
 * launcher as a Go program does. */
int tutti_init(const tutti_host *host, tutti_comm **world);

/* Makes a communicator of the ranks of the job that are listed, in that order. They all call it, and no others need
 * to. It uses allgather, which spans just those ranks, before it returns. Peer is any live communicator of the job,
 * and may be in use. TUTTI_ERR_NO_MEMORY comes on all the ranks or on none. */
int tutti_comm_create(tutti_comm *peer, const int *ranks, int size, tutti_allgather_fn *allgather, void *context,
                      tutti_comm **comm);

/* Releases a communicator, or does nothing for null. It waits for no other rank, and what this one has sent still
 * arrives. A rank leaves the job with its last communicator. It releases nothing on TUTTI_ERR_ARGUMENT; any other
 * error, such as a mismatch that no call could report, comes after the release. */
int tutti_comm_free(tutti_comm *comm);

int tutti_comm_rank(const tutti_comm *comm);
int tutti_comm_size(const tutti_comm *comm);

/* Returns the number that one of the communicator's ranks has in the job, or -1 if there is no such rank. */
int tutti_comm_job_rank(const tutti_comm *comm, int rank);

/* ---- Giving up, and carrying on ---- */

/* Has a call on the communicator fail with TUTTI_ERR_TIMEOUT once it has waited for so many seconds. With 0, which a
 * new communicator has, calls wait for ever. Any thread may call it at any time. */
int tutti_comm_set_timeout(tutti_comm *comm, double seconds);

/* Has every call that waits on the communicator, now or later, fail with TUTTI_ERR_CANCELLED within 0.1 s. One that
 * hardly has to wait may still succeed. Any thread may call it at any time, and so may a signal handler. */
void tutti_comm_cancel(tutti_comm *comm);

/* Ends the job. It prints the reason and exits with status 86. Ranks that wait get TUTTI_ERR_ABORTED or, on other
 * nodes, perhaps TUTTI_ERR_LOST. Any thread may call it at any time. Either argument may be null. */
void tutti_abort(tutti_comm *comm, const char *reason);

/* Makes a communicator of the ranks that call it too, in their old order. It waits for every rank that has not died or
 * freed comm, and those that are in another call on comm get an error. All get the same ranks, even if more die
 * meanwhile. It disregards an earlier tutti_comm_cancel. Comm's requests must have been freed, and afterwards it is
 * good only for tutti_comm_free. It needs Tutti's own transports. */
int tutti_comm_shrink(tutti_comm *comm, tutti_comm **survivors);

/* ---- Shared buffers ---- */

/* Gives zeroed memory that the node's other ranks read in place, which saves long collectives a copy. It is aligned to
 * a page, or null for 0 bytes. It serves all communicators of comm's job, and outlasts them. It is not collective.
 * Any thread may call these two at any time. */
int tutti_alloc(tutti_comm *comm, size_t bytes, void **memory);

/* Releases such memory, or does nothing for null. Comm is any communicator of the job. */
int tutti_free(tutti_comm *comm, void *memory);

/* ---- Reductions ---- */

typedef enum tutti_type {
	TUTTI_BOOL = 1, /* one byte */
	TUTTI_INT8 = 2,
	TUTTI_INT16 = 3,
	TUTTI_INT32 = 4,
	TUTTI_INT64 = 5,
	TUTTI_UINT8 = 6,
	TUTTI_UINT16 = 7,
	TUTTI_UINT32 = 8,
	TUTTI_UINT64 = 9,
	TUTTI_FLOAT16 = 10,
	TUTTI_BFLOAT16 = 11,
	TUTTI_FLOAT32 = 12,
	TUTTI_FLOAT64 = 13,
	TUTTI_COMPLEX64 = 14, /* two of FLOAT32 */
	TUTTI_COMPLEX128 = 15
} tutti_type;

typedef enum tutti_op_code {
	TUTTI_FUNCTION = 0,
	TUTTI_SUM = 1,
	TUTTI_PROD = 2,
	TUTTI_MIN = 3,
	TUTTI_MAX = 4,
	TUTTI_LAND = 5,
	TUTTI_LOR = 6,
	TUTTI_LXOR = 7,
	TUTTI_BAND = 8,
	TUTTI_BOR = 9,
	TUTTI_BXOR = 10,
	TUTTI_MINLOC = 11,
	TUTTI_MAXLOC = 12
} tutti_op_code;

/* An operation and the elements that it applies to, such as {.code = TUTTI_SUM, .type = TUTTI_FLOAT64}. */
typedef struct tutti_op {
	tutti_op_code code;
	tutti_type type;

	/* For MINLOC and MAXLOC an element is a struct of a value of that type and an index, of 32 or 64 bits. */
	tutti_type index_type;
	int packed; /* the struct has no padding */

	/* For TUTTI_FUNCTION. It sets inout[i] to in[i] op inout[i], where in comes from lower ranks unless the
	 * operation is commutative. */
	void (*function)(void *context, const void *in, void *inout, size_t count);
	void *context;
	size_t element_size;
	int commutative;

	size_t reserved[4]; /* must be zero, as an initialiser leaves it */
} tutti_op;

/* Dst may be src. In tutti_reduce only the root needs it. */
int tutti_reduce(tutti_comm *comm, void *dst, const void *src, size_t count, const tutti_op *op, int root);
int tutti_allreduce(tutti_comm *comm, void *dst, const void *src, size_t count, const tutti_op *op);
int tutti_scan(tutti_comm *comm, void *dst, const void *src, size_t count, const tutti_op *op);
int tutti_exscan(tutti_comm *comm, void *dst, const void *src, size_t count, const tutti_op *op);

/* Src has a block of count, or counts[r], elements for each rank r. Dst may be src, or this rank's block of it. */
int tutti_reduce_scatter(tutti_comm *comm, void *dst, const void *src, size_t count, const tutti_op *op);
int tutti_reduce_scatterv(tutti_comm *comm, void *dst, const void *src, const size_t *counts, const tutti_op *op);

/* ---- Moving bytes ---- */

int tutti_barrier(tutti_comm *comm);
int tutti_bcast(tutti_comm *comm, void *buffer, size_t bytes, int root);

/* Bytes is the length of one rank's block. To work in place, the buffer of one block may be this rank's block of
 * the other, and alltoall's dst may be its src. What only the root uses may be null elsewhere. */
int tutti_gather(tutti_comm *comm, void *dst, const void *src, size_t bytes, int root);
int tutti_scatter(tutti_comm *comm, void *dst, const void *src, size_t bytes, int root);
int tutti_allgather(tutti_comm *comm, void *dst, const void *src, size_t bytes);
int tutti_alltoall(tutti_comm *comm, void *dst, const void *src, size_t bytes);

/* The same, with a list that gives each rank's block its own place and length. */
typedef struct tutti_block {
	void *data;
	size_t bytes;
} tutti_block;

int tutti_gatherv(tutti_comm *comm, const tutti_block *dst, const void *src, size_t bytes, int root);
int tutti_scatterv(tutti_comm *comm, void *dst, size_t bytes, const tutti_block *src, int root);
int tutti_allgatherv(tutti_comm *comm, const tutti_block *dst, const void *src, size_t bytes);
int tutti_alltoallv(tutti_comm *comm, const tutti_block *dst, const tutti_block *src);

/* ---- Non-blocking and persistent collectives ---- */

/* A request is a function that makes collective calls on a thread of Tutti's, while the caller computes.
 * A communicator runs its requests one after the other, in the order in which they were started, and a blocking call
 * comes after them all. That order must be the same on all ranks. A request belongs to the thread that uses its
 * communicator, and must be freed before that is. */
typedef struct tutti_request tutti_request;

/* Makes its calls on the communicator that it is given, and returns TUTTI_OK or the code of the one that failed. */
typedef int tutti_work_fn(void *context, tutti_comm *comm);

/* Makes a request, which may be started any number of times. */
int tutti_request_create(tutti_comm *comm, tutti_work_fn *work, void *context, tutti_request **request);

/* Returns at once. Messages that the work sends over the host's point-to-point move only while some thread of the
 * host's is in tutti_request_test or tutti_progress, or waits in any call. */
int tutti_request_start(tutti_request *request);

/* Advances the request, even without a spare CPU, and sets *done to whether tutti_request_wait would return at once. */
int tutti_request_test(tutti_request *request, int *done);

/* Returns the work's code once that has ended. */
int tutti_request_wait(tutti_request *request);

/* Releases a request that is done, or does nothing for null. */
int tutti_request_free(tutti_request *request);

/* Advances the communicator's requests and messages without waiting. Any thread may call it at any time. It does not
 * call the host's progress, so that may call it. */
int tutti_progress(tutti_comm *comm);

/* ---- Messages ---- */

/* Any thread may make these calls at any time, also while another is in a collective. They need Tutti's own
 * transports, and a request's work cannot make them. Tags are not negative. Messages from one rank match receives in the
 * order in which both were started. A long message moves only while both its ranks wait, test or call tutti_progress.
 *
 * A receive that times out or is cancelled before its message has begun to arrive is taken back. Any other failure but
 * TUTTI_ERR_ARGUMENT breaks the communicator. */

/* As a receive's source or tag, matches all. It is far from 0, so that no rank's neighbour is taken for it. */
enum { TUTTI_ANY = -2147483647 - 1 };

/* Describes the message that a receive has matched. */
typedef struct tutti_status {
	int source, tag;
	size_t bytes;
} tutti_status;

/* Returns once src may be reused. */
int tutti_send(tutti_comm *comm, const void *src, size_t bytes, int to, int tag);

/* Puts a message at the start of dst. Status may be null. If the message is longer than dst, the error is
 * TUTTI_ERR_ARGUMENT, the status is set, and the message stays for the next receive. */
int tutti_recv(tutti_comm *comm, void *dst, size_t bytes, int from, int tag, tutti_status *status);

/* These start the same and return at once. The request has the buffer and the status until it is done, and may be
 * started again. One thread may use it at a time, whichever thread uses the communicator. Tutti_request_free gives up
 * a receive that is not done. */
int tutti_isend(tutti_comm *comm, const void *src, size_t bytes, int to, int tag, tutti_request **request);
int tutti_irecv(tutti_comm *comm, void *dst, size_t bytes, int from, int tag, tutti_status *status, tutti_request **request);

#ifdef __cplusplus
}
#endif

#endif
