/* MPI 4.1's MPI_Request_get_status_all, _any and _some, for a host that has only MPI_Request_get_status. A program may look for
 * them, find Tutti's, and call them. */
#ifndef TUTTI_GET_STATUS_H
#define TUTTI_GET_STATUS_H

int get_status_all(int count, void *handles, int *flag, void *statuses);
int get_status_any(int count, void *handles, int *index, int *flag, void *status);
int get_status_some(int count, void *handles, int *done, int *indices, void *statuses);

#endif
