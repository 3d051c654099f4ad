! One of Fortran's three bindings, as -DBINDING says.
program bindings
#if BINDING == 3
  use mpi_f08
#elif BINDING == 2
  use mpi
#endif
  implicit none
#if BINDING == 1
  include 'mpif.h'
#endif
  integer :: rank, ranks, error, i
  integer, allocatable :: everyone(:)
  double precision :: x(100), best(2)
  logical :: first(1)
  integer, asynchronous :: own(1), total(1), heard(1)
#if BINDING == 3
  type(MPI_Request) :: requests(3)
#else
  integer :: requests(3)
#endif

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)

  x = [(dble(i + rank), i = 1, 100)]
  call MPI_Allreduce(MPI_IN_PLACE, x, 100, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  if (any(nint(x) /= [(i * ranks + ranks * (ranks - 1) / 2, i = 1, 100)])) error stop 'sum'

  best = [dble(rank), dble(10 * rank)]
  call MPI_Allreduce(MPI_IN_PLACE, best, 1, MPI_2DOUBLE_PRECISION, MPI_MAXLOC, MPI_COMM_WORLD, error)
  if (nint(best(2)) /= 10 * (ranks - 1)) error stop 'maxloc'

  first = rank == 0
  call MPI_Allreduce(MPI_IN_PLACE, first, 1, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD, error)
  if (.not. first(1)) error stop 'lor'

  allocate(everyone(ranks))
  call MPI_Allgather([rank], 1, MPI_INTEGER, everyone, 1, MPI_INTEGER, MPI_COMM_WORLD, error)
  if (any(everyone /= [(i, i = 0, ranks - 1)])) error stop 'allgather'

  own = rank
  call MPI_Irecv(heard, 1, MPI_INTEGER, rank, 0, MPI_COMM_WORLD, requests(1), error)
  call MPI_Iallreduce(own, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(2), error)
  call MPI_Isend(own, 1, MPI_INTEGER, rank, 0, MPI_COMM_WORLD, requests(3), error)
  call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE, error)
  if (total(1) /= ranks * (ranks - 1) / 2 .or. heard(1) /= rank .or. requests(2) /= MPI_REQUEST_NULL) error stop 'iallreduce'

  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
