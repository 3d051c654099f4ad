/* The functions that make communicators, and that free what a request may still use. */
#include "interpose.h"
#include "lookup.h"
#include "requests.h"

/* All of the parent's ranks call these, and the last argument gets the child. Duplicates are seen to by lookup.c. */
#define MAKES(Name, n) \
	TIMED_WORDS(Name, n, MANAGEMENT) \
	{ \
		int code = HOST(Name)(WORDS_##n()); \
		if (!code && session.world) \
			lookup_note_child(handle_of(a1), handle_at((void *)a##n, 0)); \
		return code; \
	}

MAKES(Comm_split, 4) MAKES(Comm_split_type, 5) MAKES(Comm_create, 3) MAKES(Cart_create, 6) MAKES(Cart_sub, 3)
MAKES(Graph_create, 6) MAKES(Dist_graph_create, 9) MAKES(Dist_graph_create_adjacent, 10)

#define FREES_COMM(Name) \
	static int free_##Name(void *place); \
	TIMED_FUNCTION(Name, (void *place), (place), MANAGEMENT) \
	{ \
		return requests_put_off(free_##Name, place, host.comm_null) ? 0 : free_##Name(place); \
	} \
	static int free_##Name(void *place) \
	{ \
		handle outer = being_freed; \
		being_freed = session.world && place ? handle_at(place, 0) : 0; \
		int code = HOST(Name)(place); \
		being_freed = outer; \
		return code; \
	}

FREES_COMM(Comm_free) FREES_COMM(Comm_disconnect)

#define FREES(Name, null) \
	INTERPOSE(Name, (void *place)) { return requests_put_off(HOST(Name), place, null) ? 0 : HOST(Name)(place); } \
	FORWARD(Name, (void *place), (place))

FREES(Type_free, host.type_null) FREES(Op_free, host.op_null)
