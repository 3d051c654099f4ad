#include "get_status.h"

#include <string.h>

#include "../shim/host.h"

enum state { INACTIVE, RUNNING, COMPLETE };

/* Only an inactive request has the source and the tag of an empty status, which come just before the error. Unless the
 * request is running, it copies its status to the ith of those given. */
static int look(handle request, enum state *state, char *statuses, int i)
{
	status own, empty = {0};
	int flag, at = host.error_in_status - 2 * sizeof(int);
	host.Request_get_status(host.request_null, &flag, &empty);
	own = empty;
	memset((char *)&own + at, 0, 2 * sizeof(int));
	int code = host.Request_get_status(request, &flag, &own);
	*state = !flag ? RUNNING : memcmp((char *)&own + at, (char *)&empty + at, 2 * sizeof(int)) ? COMPLETE : INACTIVE;
	if (flag && !is_ignored(statuses))
		memcpy(statuses + i * host.status_size, &own, host.status_size);
	return code;
}

int get_status_all(int count, void *handles, int *flag, void *statuses)
{
	enum state state = COMPLETE;
	int code = 0;
	for (int i = 0; i < count && !code && state != RUNNING; i++)
		code = look(handle_at(handles, i), &state, statuses, i);
	*flag = state != RUNNING;
	return code;
}

/* Stops at so many. */
static int find_complete(int count, void *handles, int most, int *done, int *indices, void *statuses)
{
	enum state state;
	int code = 0, active = 0;
	*done = 0;
	for (int i = 0; i < count && !code && *done < most; i++) {
		code = look(handle_at(handles, i), &state, statuses, *done);
		active += state != INACTIVE;
		if (state == COMPLETE)
			indices[(*done)++] = i;
	}
	*done = active ? *done : UNDEFINED;
	return code;
}

int get_status_any(int count, void *handles, int *index, int *flag, void *status)
{
	int done;
	look(host.request_null, &(enum state){0}, status, 0);
	*index = UNDEFINED;
	int code = find_complete(count, handles, 1, &done, index, status);
	*flag = done != 0;
	return code;
}

int get_status_some(int count, void *handles, int *done, int *indices, void *statuses)
{
	return find_complete(count, handles, count, done, indices, statuses);
}
