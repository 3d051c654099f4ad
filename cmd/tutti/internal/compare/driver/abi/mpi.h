/* What the driver needs of MPICH's ABI, for a library that is installed without headers, as Intel's runtime is. */
#ifndef MPICH_ABI_H
#define MPICH_ABI_H

typedef int MPI_Comm, MPI_Datatype, MPI_Op, MPI_Info, MPI_Request;
typedef struct MPI_Status MPI_Status;

#define MPI_IN_PLACE ((void *)-1)
#define MPI_STATUS_IGNORE ((MPI_Status *)1)

enum { MPI_COMM_WORLD = 0x44000000, MPI_INFO_NULL = 0x1c000000 };
enum { MPI_MAX = 0x58000001, MPI_MIN, MPI_SUM, MPI_PROD, MPI_LAND, MPI_BAND, MPI_LOR, MPI_BOR, MPI_LXOR, MPI_BXOR };
enum {
	MPI_INT8_T = 0x4c000137, MPI_INT16_T = 0x4c000238, MPI_INT32_T = 0x4c000439, MPI_INT64_T = 0x4c00083a,
	MPI_UINT8_T = 0x4c00013b, MPI_UINT16_T = 0x4c00023c, MPI_UINT32_T = 0x4c00043d, MPI_UINT64_T = 0x4c00083e,
	MPI_FLOAT = 0x4c00040a, MPI_DOUBLE = 0x4c00080b,
	MPI_C_FLOAT_COMPLEX = 0x4c000840, MPI_C_DOUBLE_COMPLEX = 0x4c001041,
};

int MPI_Init(int *, char ***);
int MPI_Finalize(void);
int MPI_Comm_rank(MPI_Comm, int *);
int MPI_Comm_size(MPI_Comm, int *);
int MPI_Comm_split(MPI_Comm, int, int, MPI_Comm *);
int MPI_Comm_free(MPI_Comm *);
int MPI_Dist_graph_create_adjacent(MPI_Comm, int, const int *, const int *, int, const int *, const int *, MPI_Info, int, MPI_Comm *);
int MPI_Start(MPI_Request *);
int MPI_Test(MPI_Request *, int *, MPI_Status *);
int MPI_Wait(MPI_Request *, MPI_Status *);
int MPI_Request_free(MPI_Request *);
int MPI_Send(const void *, int, MPI_Datatype, int, int, MPI_Comm);
int MPI_Recv(void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Status *);
int MPI_Sendrecv(const void *, int, MPI_Datatype, int, int, void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Status *);

#define COLLECTIVE(Name, Iname, ...) int MPI_##Name(__VA_ARGS__), MPI_##Iname(__VA_ARGS__, MPI_Request *)

COLLECTIVE(Barrier, Ibarrier, MPI_Comm);
COLLECTIVE(Bcast, Ibcast, void *, int, MPI_Datatype, int, MPI_Comm);
COLLECTIVE(Reduce, Ireduce, const void *, void *, int, MPI_Datatype, MPI_Op, int, MPI_Comm);
COLLECTIVE(Allreduce, Iallreduce, const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm);
COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm);
COLLECTIVE(Reduce_scatter, Ireduce_scatter, const void *, void *, const int *, MPI_Datatype, MPI_Op, MPI_Comm);
COLLECTIVE(Scan, Iscan, const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm);
COLLECTIVE(Exscan, Iexscan, const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm);
COLLECTIVE(Gather, Igather, const void *, int, MPI_Datatype, void *, int, MPI_Datatype, int, MPI_Comm);
COLLECTIVE(Gatherv, Igatherv, const void *, int, MPI_Datatype, void *, const int *, const int *, MPI_Datatype, int, MPI_Comm);
COLLECTIVE(Scatter, Iscatter, const void *, int, MPI_Datatype, void *, int, MPI_Datatype, int, MPI_Comm);
COLLECTIVE(Scatterv, Iscatterv, const void *, const int *, const int *, MPI_Datatype, void *, int, MPI_Datatype, int, MPI_Comm);
COLLECTIVE(Allgather, Iallgather, const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm);
COLLECTIVE(Allgatherv, Iallgatherv, const void *, int, MPI_Datatype,
           void *, const int *, const int *, MPI_Datatype, MPI_Comm);
COLLECTIVE(Alltoall, Ialltoall, const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm);
COLLECTIVE(Alltoallv, Ialltoallv, const void *, const int *, const int *, MPI_Datatype,
           void *, const int *, const int *, MPI_Datatype, MPI_Comm);
COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm);
COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, const void *, int, MPI_Datatype,
           void *, const int *, const int *, MPI_Datatype, MPI_Comm);
COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm);
COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, const void *, const int *, const int *, MPI_Datatype,
           void *, const int *, const int *, MPI_Datatype, MPI_Comm);

#endif
