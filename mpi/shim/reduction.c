#include "reduction.h"

#include <limits.h>
#include <stdlib.h>

#include "../api/guest.h"

/* A user's function expects elements that are laid out as its datatype says. */
static int apply_unpacked(const struct reduction *r, char *in, char *inout, int count)
{
	enum { ALIGNMENT = 64 };
	const struct datatype *type = r->type;
	int64_t reach = (count - 1) * type->extent;
	int64_t lowest = (type->true_lb + (reach < 0 ? reach : 0)) & -ALIGNMENT;
	int64_t span = (type->true_extent + llabs(reach) + 3 * ALIGNMENT) & -ALIGNMENT;
	char *memory = aligned_alloc(ALIGNMENT, 2 * span);
	if (!memory)
		return host.err_other;
	char *a = memory - lowest, *b = a + span;
	int code = datatype_convert(UNPACK, a, count, type, in);
	code = code ? code : datatype_convert(UNPACK, b, count, type, inout);
	code = code ? code : host.Reduce_local(a, b, count, type->handle, r->host_op);
	code = code ? code : datatype_convert(PACK, b, count, type, inout);
	free(memory);
	return code;
}

static void apply(void *context, const void *in, void *inout, size_t count)
{
	struct reduction *r = context;
	const struct datatype *type = r->type;
	/* Padding counts: a function may assign whole structs. */
	bool flat = type->gapless && type->extent == type->size;
	/* Packed elements may be far apart when they are laid out, so few are at a time. */
	int64_t most = flat ? INT_MAX : (1 << 20) / (llabs(type->extent) + 1) + 1;
	unsigned engine_mode = get_mode();
	if (r->mode != engine_mode)
		set_mode(r->mode);
	for (int64_t at = 0, n; at < (int64_t)count && !r->failure; at += n) {
		n = (int64_t)count - at < most ? (int64_t)count - at : most;
		char *a = (char *)in + at * type->size, *b = (char *)inout + at * type->size;
		r->failure = flat ? host.Reduce_local(a, b, n, type->handle, r->host_op) : apply_unpacked(r, a, b, n);
	}
	if (r->mode != engine_mode)
		set_mode(engine_mode);
}

bool reduction_bind(struct reduction *r, handle op, const struct datatype *type)
{
	int code = predefined_code(op);
	if (code < 0 || (code != TUTTI_FUNCTION && !(type->number.codes >> code & 1)))
		return false;
	r->failure = 0;
	if (code != TUTTI_FUNCTION && type->number.type) {
		r->op = (tutti_op){.code = code, .type = type->number.type, .index_type = type->number.index_type, .packed = true};
		return true;
	}
	r->host_op = op;
	r->mode = get_mode();
	r->type = type;
	r->op = (tutti_op){.function = apply, .context = r, .element_size = type->size ? type->size : 1};
	host.Op_commutative(op, &r->op.commutative);
	return true;
}

bool reduction_rounds(handle op, handle type)
{
	int code = predefined_code(op);
	if (code != TUTTI_SUM && code != TUTTI_PROD)
		return code == TUTTI_FUNCTION;
	struct datatype spare;
	const struct datatype *known = predefined_place(type) < 0 ? NULL : datatype_describe(type, &spare);
	return !known || known->number.type < TUTTI_INT8 || known->number.type > TUTTI_UINT64;
}
