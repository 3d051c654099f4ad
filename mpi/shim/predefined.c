#include "predefined.h"

#include <limits.h>

enum family {
	SIGNED, UNSIGNED, REAL, COMPLEX, LONG_REAL, LONG_COMPLEX, BOOLEAN, BYTE, LOGICAL, INT_AND_INT, REAL_AND_INT, REAL_AND_REAL
};

static const struct {
	struct constant constant;
	enum family family;
} types[] = {
	{{"ompi_mpi_char", 0x4c000101, 0x243}, CHAR_MIN < 0 ? SIGNED : UNSIGNED}, /* not a number in MPI, but in every host */
	{{"ompi_mpi_signed_char", 0x4c000118, 0x244}, SIGNED},
	{{"ompi_mpi_short", 0x4c000203, 0x208}, SIGNED},
	{{"ompi_mpi_int", 0x4c000405, 0x209}, SIGNED},
	{{"ompi_mpi_long", 0x4c000807, 0x20a}, SIGNED},
	{{"ompi_mpi_long_long_int", 0x4c000809, 0x20b}, SIGNED},
	{{"ompi_mpi_int8_t", 0x4c000137, 0x240}, SIGNED},
	{{"ompi_mpi_int16_t", 0x4c000238, 0x248}, SIGNED},
	{{"ompi_mpi_int32_t", 0x4c000439, 0x250}, SIGNED},
	{{"ompi_mpi_int64_t", 0x4c00083a, 0x258}, SIGNED},
	{{"ompi_mpi_aint", 0x4c000843, 0x201}, SIGNED},
	{{"ompi_mpi_count", 0x4c000845, 0x202}, SIGNED},
	{{"ompi_mpi_offset", 0x4c000844, 0x203}, SIGNED},
	{{"ompi_mpi_integer", 0x4c00041b, 0x219}, SIGNED},
	{{"ompi_mpi_integer1", 0x4c00012d, 0x2c1}, SIGNED},
	{{"ompi_mpi_integer2", 0x4c00022f, 0x2c9}, SIGNED},
	{{"ompi_mpi_integer4", 0x4c000430, 0x2d1}, SIGNED},
	{{"ompi_mpi_integer8", 0x4c000831, 0x2d9}, SIGNED},

	{{"ompi_mpi_unsigned_char", 0x4c000102, 0x245}, UNSIGNED},
	{{"ompi_mpi_unsigned_short", 0x4c000204, 0x20c}, UNSIGNED},
	{{"ompi_mpi_unsigned", 0x4c000406, 0x20d}, UNSIGNED},
	{{"ompi_mpi_unsigned_long", 0x4c000808, 0x20e}, UNSIGNED},
	{{"ompi_mpi_unsigned_long_long", 0x4c000819, 0x20f}, UNSIGNED},
	{{"ompi_mpi_uint8_t", 0x4c00013b, 0x241}, UNSIGNED},
	{{"ompi_mpi_uint16_t", 0x4c00023c, 0x249}, UNSIGNED},
	{{"ompi_mpi_uint32_t", 0x4c00043d, 0x251}, UNSIGNED},
	{{"ompi_mpi_uint64_t", 0x4c00083e, 0x259}, UNSIGNED},

	{{"ompi_mpi_float", 0x4c00040a, 0x210}, REAL},
	{{"ompi_mpi_double", 0x4c00080b, 0x214}, REAL},
	{{"ompi_mpi_long_double", 0x4c00100c, 0x220}, LONG_REAL},
	{{"ompi_mpi_real", 0x4c00041c, 0x21a}, REAL},
	{{"ompi_mpi_dblprec", 0x4c00081f, 0x21c}, REAL},
	{{"ompi_mpi_real2", 0x4c000226, 0x2ca}, REAL},
	{{"ompi_mpi_real4", 0x4c000427, 0x2d2}, REAL},
	{{"ompi_mpi_real8", 0x4c000829, 0x2da}, REAL},
	{{"ompi_mpi_real16", 0x4c00102b, 0x2e2}, REAL},

	{{"ompi_mpi_c_float_complex", 0x4c000840, 0x212}, COMPLEX},
	{{"ompi_mpi_c_double_complex", 0x4c001041, 0x216}, COMPLEX},
	{{"ompi_mpi_c_long_double_complex", 0x4c002042, 0x224}, LONG_COMPLEX},
	{{"ompi_mpi_cxx_cplex", 0x4c000834, 0x213}, COMPLEX},
	{{"ompi_mpi_cxx_dblcplex", 0x4c001035, 0x217}, COMPLEX},
	{{"ompi_mpi_cxx_ldblcplex", 0x4c002036, 0x225}, LONG_COMPLEX},
	{{"ompi_mpi_cplex", 0x4c00081e, 0x21b}, COMPLEX},
	{{"ompi_mpi_dblcplex", 0x4c001022, 0x21d}, COMPLEX},
	{{"ompi_mpi_complex8", 0x4c000828, 0x2db}, COMPLEX},
	{{"ompi_mpi_complex16", 0x4c00102a, 0x2e3}, COMPLEX},
	{{"ompi_mpi_complex32", 0x4c00202c, 0x2eb}, COMPLEX},

	{{"ompi_mpi_c_bool", 0x4c00013f, 0x238}, BOOLEAN},
	{{"ompi_mpi_cxx_bool", 0x4c000133, 0x239}, BOOLEAN},
	{{"ompi_mpi_byte", 0x4c00010d, 0x247}, BYTE},
	{{"ompi_mpi_logical", 0x4c00041d, 0x218}, LOGICAL},
	{{"ompi_mpi_logical1", 0x4c000147, 0x2c0}, LOGICAL},
	{{"ompi_mpi_logical2", 0x4c000248, 0x2c8}, LOGICAL},
	{{"ompi_mpi_logical4", 0x4c000449, 0x2d0}, LOGICAL},
	{{"ompi_mpi_logical8", 0x4c00084a, 0x2d8}, LOGICAL},

	{{"ompi_mpi_short_int", 0x8c000003, 0x22c}, INT_AND_INT},
	{{"ompi_mpi_2int", 0x4c000816, 0x22b}, INT_AND_INT},
	{{"ompi_mpi_long_int", 0x8c000002, 0x22a}, INT_AND_INT},
	{{"ompi_mpi_2integer", 0x4c000820, 0x232}, INT_AND_INT},
	{{"ompi_mpi_float_int", 0x8c000000, 0x228}, REAL_AND_INT},
	{{"ompi_mpi_double_int", 0x8c000001, 0x229}, REAL_AND_INT},
	{{"ompi_mpi_longdbl_int", 0x8c000004, 0x22d}, REAL_AND_INT},
	{{"ompi_mpi_2real", 0x4c000821, 0x230}, REAL_AND_REAL},
	{{"ompi_mpi_2dblprec", 0x4c001023, 0x231}, REAL_AND_REAL},
};

enum { TYPES = sizeof types / sizeof *types };
_Static_assert((int)TYPES <= (int)PREDEFINED_TYPES, "PREDEFINED_TYPES is too small");

/* By tutti_op_code. Those after TUTTI_MAXLOC are for one-sided calls only. */
static const struct constant ops[] = {
	[TUTTI_SUM] = {"ompi_mpi_op_sum", 0x58000003, 0x21},
	[TUTTI_PROD] = {"ompi_mpi_op_prod", 0x58000004, 0x24},
	[TUTTI_MIN] = {"ompi_mpi_op_min", 0x58000002, 0x22},
	[TUTTI_MAX] = {"ompi_mpi_op_max", 0x58000001, 0x23},
	[TUTTI_LAND] = {"ompi_mpi_op_land", 0x58000005, 0x30},
	[TUTTI_LOR] = {"ompi_mpi_op_lor", 0x58000007, 0x31},
	[TUTTI_LXOR] = {"ompi_mpi_op_lxor", 0x58000009, 0x32},
	[TUTTI_BAND] = {"ompi_mpi_op_band", 0x58000006, 0x28},
	[TUTTI_BOR] = {"ompi_mpi_op_bor", 0x58000008, 0x29},
	[TUTTI_BXOR] = {"ompi_mpi_op_bxor", 0x5800000a, 0x2a},
	[TUTTI_MINLOC] = {"ompi_mpi_op_minloc", 0x5800000b, 0x38},
	[TUTTI_MAXLOC] = {"ompi_mpi_op_maxloc", 0x5800000c, 0x39},
	{"ompi_mpi_op_replace", 0x5800000d, 0x3c},
	{"ompi_mpi_op_no_op", 0x5800000e, 0x3d},
	{"ompi_mpi_op_null", 0x18000000, 0x20},
};

enum { OPS = sizeof ops / sizeof *ops, SLOTS = 256 };

static handle op_handles[OPS];

/* A hash table from handle to place, with linear probing. */
static struct slot {
	handle type;
	int place;
} slots[SLOTS];

static struct slot *slot_for(handle type)
{
	unsigned i = (uint64_t)type * 0x9e3779b97f4a7c15 >> 56;
	while (slots[i].type && slots[i].type != type)
		i = (i + 1) % SLOTS;
	return &slots[i];
}

void predefined_find(void)
{
	for (int code = TUTTI_SUM; code < OPS; code++)
		op_handles[code] = host_constant(ops[code]);
	for (int place = 0; place < TYPES; place++) {
		handle type = host_constant(types[place].constant);
		*slot_for(type) = (struct slot){type, place};
	}
}

int predefined_place(handle type)
{
	const struct slot *slot = slot_for(type);
	return slot->type ? slot->place : -1;
}

int predefined_code(handle op)
{
	for (int code = TUTTI_SUM; code < OPS; code++)
		if (op_handles[code] == op)
			return code <= TUTTI_MAXLOC ? code : -1;
	return op ? TUTTI_FUNCTION : -1;
}

static tutti_type sized(enum family family, int64_t size)
{
	static const tutti_type by_size[][17] = {
		[SIGNED] = {[1] = TUTTI_INT8, [2] = TUTTI_INT16, [4] = TUTTI_INT32, [8] = TUTTI_INT64},
		[UNSIGNED] = {[1] = TUTTI_UINT8, [2] = TUTTI_UINT16, [4] = TUTTI_UINT32, [8] = TUTTI_UINT64},
		[REAL] = {[2] = TUTTI_FLOAT16, [4] = TUTTI_FLOAT32, [8] = TUTTI_FLOAT64},
		[COMPLEX] = {[8] = TUTTI_COMPLEX64, [16] = TUTTI_COMPLEX128},
	};
	return size > 0 && size <= 16 ? by_size[family][size] : 0;
}

/* A Fortran real of 16 bytes is IEEE's quadruple precision, which most hosts' functions take for C's long double.
 * Tutti does not vouch for their results, so no operation applies, and such calls are passed on. */
static struct number with_kernel(unsigned codes, tutti_type type, tutti_type index_type)
{
	return (struct number){type ? codes : 0, type, index_type};
}

struct number predefined_number(int place, int64_t size)
{
	enum {
		ARITHMETIC = 1 << TUTTI_SUM | 1 << TUTTI_PROD,
		ORDER = 1 << TUTTI_MIN | 1 << TUTTI_MAX,
		LOGIC = 1 << TUTTI_LAND | 1 << TUTTI_LOR | 1 << TUTTI_LXOR,
		BITS = 1 << TUTTI_BAND | 1 << TUTTI_BOR | 1 << TUTTI_BXOR,
		LOCATION = 1 << TUTTI_MINLOC | 1 << TUTTI_MAXLOC,
	};
	enum family family = types[place].family;
	switch (family) {
	case SIGNED:
	case UNSIGNED:
		return (struct number){ARITHMETIC | ORDER | LOGIC | BITS, sized(family, size), 0};
	case REAL:
		return with_kernel(ARITHMETIC | ORDER, sized(REAL, size), 0);
	case COMPLEX:
		return with_kernel(ARITHMETIC, sized(COMPLEX, size), 0);
	case LONG_REAL:
		return (struct number){ARITHMETIC | ORDER, 0, 0};
	case LONG_COMPLEX:
		return (struct number){ARITHMETIC, 0, 0};
	case BOOLEAN:
		return (struct number){LOGIC, TUTTI_BOOL, 0};
	case BYTE:
		return (struct number){BITS, TUTTI_UINT8, 0};
	case LOGICAL: /* only the host knows its Fortran compiler's .TRUE. */
		return (struct number){LOGIC, 0, 0};
	case INT_AND_INT: /* two 8-byte INTEGERs get no type here, and so go to the host's function */
		return (struct number){LOCATION, sized(SIGNED, size - sizeof(int)), TUTTI_INT32};
	case REAL_AND_INT:
		return (struct number){LOCATION, sized(REAL, size - sizeof(int)), TUTTI_INT32};
	case REAL_AND_REAL:
		return with_kernel(LOCATION, sized(REAL, size / 2), sized(REAL, size / 2));
	}
	return (struct number){0};
}
