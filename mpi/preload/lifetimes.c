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

TIMED_WORDS(Comm_create_group, 4, MANAGEMENT)
{
	making_for_some = true;
	int code = HOST(Comm_create_group)(WORDS_4());
	making_for_some = false;
	return code;
}

static int freeing(int (*free_comm)(void *), void *place)
{
	handle outer = being_freed;
	being_freed = session.world && place ? handle_at(place, 0) : 0;
	int code = free_comm(place);
	being_freed = outer;
	return code;
}

TIMED_FUNCTION(Comm_free, (void *place), (place), MANAGEMENT) { return freeing(HOST(Comm_free), place); }
TIMED_FUNCTION(Comm_disconnect, (void *place), (place), MANAGEMENT) { return freeing(HOST(Comm_disconnect), place); }

static int free_when_unused(int (*release)(void *), void *place, enum need kind, handle null)
{
	if (!session.world || !place || !requests_put_off(kind, handle_at(place, 0), release))
		return release(place);
	handle_put(place, 0, null);
	return 0;
}

INTERPOSE(Type_free, (void *place)) { return free_when_unused(HOST(Type_free), place, NEEDS_TYPE, host.type_null); }
FORWARD(Type_free, (void *place), (place))

INTERPOSE(Op_free, (void *place)) { return free_when_unused(HOST(Op_free), place, NEEDS_OP, host.op_null); }
FORWARD(Op_free, (void *place), (place))
