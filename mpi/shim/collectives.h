/* MPI's collectives, listed once for the preload and the Open MPI component.
 *
 * X gets the name in two spellings, the engine's kind, the parameters, the arguments, and the fields of a struct
 * request. The parameters' types are N for a count, D for a displacement, and T, O and C for the handles of a
 * datatype, an operation and a communicator. The non-blocking form is I##name, and the persistent one Name##_init. */
#ifndef TUTTI_COLLECTIVES_H
#define TUTTI_COLLECTIVES_H

#define LAYOUT &(const struct layout)
#define NOTHING LAYOUT{0}
#define BUFFER(data, n, t) LAYOUT{.buffer = data, .count = n, .type = handle_of((handle)t)}
#define SHARED_BLOCK(data, n, t) LAYOUT{.buffer = data, .count = n, .type = handle_of((handle)t), .is_shared = true}
#define BLOCKS(data, ns, ds, t) LAYOUT{.buffer = data, .count = -1, .counts = ns, .displacements = ds, .type = handle_of((handle)t)}
#define OPERATION(o) .op = handle_of((handle)o)

#define COLLECTIVES_WITHOUT_COUNTS(X, C) X(Barrier, barrier, BARRIER, (C comm), (comm), .send = NOTHING, .receive = NOTHING)

#define COLLECTIVES_WITH_COUNTS(X, N, D, T, O, C) \
	X(Bcast, bcast, BCAST, (void *r, N n, T t, int root, C comm), (r, n, t, root, comm), \
	  .send = NOTHING, .receive = BUFFER(r, n, t), .root = root) \
	X(Reduce, reduce, REDUCE, (const void *s, void *r, N n, T t, O op, int root, C comm), (s, r, n, t, op, root, comm), \
	  .send = BUFFER(s, n, t), .receive = BUFFER(r, n, t), OPERATION(op), .root = root) \
	X(Allreduce, allreduce, ALLREDUCE, (const void *s, void *r, N n, T t, O op, C comm), (s, r, n, t, op, comm), \
	  .send = BUFFER(s, n, t), .receive = BUFFER(r, n, t), OPERATION(op)) \
	X(Reduce_scatter_block, reduce_scatter_block, REDUCE_SCATTER, \
	  (const void *s, void *r, N n, T t, O op, C comm), (s, r, n, t, op, comm), \
	  .send = BUFFER(s, n, t), .receive = BUFFER(r, n, t), OPERATION(op)) \
	X(Reduce_scatter, reduce_scatter, REDUCE_SCATTERV, \
	  (const void *s, void *r, const N *ns, T t, O op, C comm), (s, r, ns, t, op, comm), \
	  .send = BLOCKS(s, ns, NULL, t), .receive = BUFFER(r, 0, t), OPERATION(op)) \
	X(Scan, scan, SCAN, (const void *s, void *r, N n, T t, O op, C comm), (s, r, n, t, op, comm), \
	  .send = BUFFER(s, n, t), .receive = BUFFER(r, n, t), OPERATION(op)) \
	X(Exscan, exscan, EXSCAN, (const void *s, void *r, N n, T t, O op, C comm), (s, r, n, t, op, comm), \
	  .send = BUFFER(s, n, t), .receive = BUFFER(r, n, t), OPERATION(op)) \
	X(Gather, gather, GATHER, \
	  (const void *s, N sn, T st, void *r, N rn, T rt, int root, C comm), (s, sn, st, r, rn, rt, root, comm), \
	  .send = BUFFER(s, sn, st), .receive = BUFFER(r, rn, rt), .root = root) \
	X(Gatherv, gatherv, GATHERV, \
	  (const void *s, N sn, T st, void *r, const N *rns, const D *rds, T rt, int root, C comm), \
	  (s, sn, st, r, rns, rds, rt, root, comm), \
	  .send = BUFFER(s, sn, st), .receive = BLOCKS(r, rns, rds, rt), .root = root) \
	X(Scatter, scatter, SCATTER, \
	  (const void *s, N sn, T st, void *r, N rn, T rt, int root, C comm), (s, sn, st, r, rn, rt, root, comm), \
	  .send = BUFFER(s, sn, st), .receive = BUFFER(r, rn, rt), .root = root) \
	X(Scatterv, scatterv, SCATTERV, \
	  (const void *s, const N *sns, const D *sds, T st, void *r, N rn, T rt, int root, C comm), \
	  (s, sns, sds, st, r, rn, rt, root, comm), \
	  .send = BLOCKS(s, sns, sds, st), .receive = BUFFER(r, rn, rt), .root = root) \
	X(Allgather, allgather, ALLGATHER, \
	  (const void *s, N sn, T st, void *r, N rn, T rt, C comm), (s, sn, st, r, rn, rt, comm), \
	  .send = BUFFER(s, sn, st), .receive = BUFFER(r, rn, rt)) \
	X(Allgatherv, allgatherv, ALLGATHERV, \
	  (const void *s, N sn, T st, void *r, const N *rns, const D *rds, T rt, C comm), (s, sn, st, r, rns, rds, rt, comm), \
	  .send = BUFFER(s, sn, st), .receive = BLOCKS(r, rns, rds, rt)) \
	X(Alltoall, alltoall, ALLTOALL, \
	  (const void *s, N sn, T st, void *r, N rn, T rt, C comm), (s, sn, st, r, rn, rt, comm), \
	  .send = BUFFER(s, sn, st), .receive = BUFFER(r, rn, rt)) \
	X(Alltoallv, alltoallv, ALLTOALLV, \
	  (const void *s, const N *sns, const D *sds, T st, void *r, const N *rns, const D *rds, T rt, C comm), \
	  (s, sns, sds, st, r, rns, rds, rt, comm), \
	  .send = BLOCKS(s, sns, sds, st), .receive = BLOCKS(r, rns, rds, rt)) \
	X(Alltoallw, alltoallw, ALLTOALLV, \
	  (const void *s, const N *sns, const D *sds, T const *sts, void *r, const N *rns, const D *rds, T const *rts, C comm), \
	  (s, sns, sds, sts, r, rns, rds, rts, comm), \
	  .send = LAYOUT{.buffer = s, .count = -1, .counts = sns, .displacements = sds, .types = sts}, \
	  .receive = LAYOUT{.buffer = r, .count = -1, .counts = rns, .displacements = rds, .types = rts}) \
	X(Neighbor_allgather, neighbor_allgather, NEIGHBOR, \
	  (const void *s, N sn, T st, void *r, N rn, T rt, C comm), (s, sn, st, r, rn, rt, comm), \
	  .send = SHARED_BLOCK(s, sn, st), .receive = BUFFER(r, rn, rt)) \
	X(Neighbor_allgatherv, neighbor_allgatherv, NEIGHBOR, \
	  (const void *s, N sn, T st, void *r, const N *rns, const D *rds, T rt, C comm), (s, sn, st, r, rns, rds, rt, comm), \
	  .send = SHARED_BLOCK(s, sn, st), .receive = BLOCKS(r, rns, rds, rt)) \
	X(Neighbor_alltoall, neighbor_alltoall, NEIGHBOR, \
	  (const void *s, N sn, T st, void *r, N rn, T rt, C comm), (s, sn, st, r, rn, rt, comm), \
	  .send = BUFFER(s, sn, st), .receive = BUFFER(r, rn, rt)) \
	X(Neighbor_alltoallv, neighbor_alltoallv, NEIGHBOR, \
	  (const void *s, const N *sns, const D *sds, T st, void *r, const N *rns, const D *rds, T rt, C comm), \
	  (s, sns, sds, st, r, rns, rds, rt, comm), \
	  .send = BLOCKS(s, sns, sds, st), .receive = BLOCKS(r, rns, rds, rt)) \
	X(Neighbor_alltoallw, neighbor_alltoallw, NEIGHBOR, \
	  (const void *s, const N *sns, const intptr_t *sds, T const *sts, void *r, const N *rns, const intptr_t *rds, T const *rts, C comm), \
	  (s, sns, sds, sts, r, rns, rds, rts, comm), \
	  .send = LAYOUT{.buffer = s, .count = -1, .counts = sns, .displacements = sds, .types = sts, .by_address = true}, \
	  .receive = LAYOUT{.buffer = r, .count = -1, .counts = rns, .displacements = rds, .types = rts, .by_address = true})

#define COLLECTIVES(X, N, D, T, O, C) COLLECTIVES_WITHOUT_COUNTS(X, C) COLLECTIVES_WITH_COUNTS(X, N, D, T, O, C)

/* Takes the parentheses off the parameters or the arguments. */
#define SPREAD(...) __VA_ARGS__

#define ENUMERATE(Name, ...) IS_##Name,
enum collective { COLLECTIVES(ENUMERATE, , , , , ) ALL_COLLECTIVES };
#undef ENUMERATE

enum form { BLOCKING, IMMEDIATE, PERSISTENT, FORMS };

#endif
