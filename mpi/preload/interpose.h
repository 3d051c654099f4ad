/* How a function goes ahead of the MPI library's.
 *
 * Tutti serves at PMPI_, below any profiler, and where the Fortran bindings of every host arrive. The host's MPI_
 * functions are mere aliases that never call those, so Tutti has them too. */
#ifndef TUTTI_INTERPOSE_H
#define TUTTI_INTERPOSE_H

#include "../shim/profile.h"

/* What follows one of Tutti's functions. */
struct next {
	const char *pmpi_name;
	void *_Atomic pmpi, *_Atomic profiler; /* another library's MPI_ function, or else Tutti's own PMPI_ */
	_Atomic bool missing;                   /* from the host */
};

/* These fill in a field, and return it. The first ends the process if the host lacks the function. */
void *find_pmpi(struct next *next);
void *find_profiler(struct next *next, void *own);

/* Reports whether the host lacks a function of a later MPI. */
bool is_missing(struct next *next);

#define HOST(Name) ((__typeof__(own_##Name) *)(next_##Name.pmpi ? next_##Name.pmpi : find_pmpi(&next_##Name)))
#define PROFILER_IN(next, Name) ((__typeof__(own_##Name) *)(next.profiler ? next.profiler : find_profiler(&next, own_##Name)))
#define PROFILER(Name) PROFILER_IN(next_##Name, Name)

/* Declares own_Name, whose body follows, as PMPI_Name. */
#define INTERPOSE(Name, parameters) \
	static struct next next_##Name = {.pmpi_name = "PMPI_" #Name}; \
	static int own_##Name parameters; \
	int PMPI_##Name parameters __attribute__((alias("own_" #Name))); \
	static int own_##Name parameters

#define FORWARD(Name, parameters, arguments) \
	int MPI_##Name parameters { return PROFILER(Name) arguments; }

/* Takes the parentheses off a list, and adds to it. */
#define WITH(list, ...) (SPREAD list, __VA_ARGS__)

/* Declares plain_Name, whose body follows, as a function that a profile times as a whole. Without a profile, that is a
 * test and a jump. */
#define TIMED_FUNCTION(Name, parameters, arguments, kind) \
	static inline int plain_##Name parameters; \
	RARE static int timed_##Name(void *site, SPREAD parameters) \
	{ \
		static struct function function = {.name = #Name, .class = kind}; \
		int64_t start = profile_enter(site); \
		int code = plain_##Name arguments; \
		profile_function(&function, start); \
		return code; \
	} \
	INTERPOSE(Name, parameters) \
	{ \
		return profile_wants() ? timed_##Name(__builtin_return_address(0), SPREAD arguments) : plain_##Name arguments; \
	} \
	FORWARD(Name, parameters, arguments) \
	static inline int plain_##Name parameters

/* All arguments of MPI's functions are integers and pointers, which both of Linux's calling conventions pass in a word
 * each. So a function that only passes them on need only say how many there are. */
#define WORDS_1(W) W a1
#define WORDS_2(W) WORDS_1(W), W a2
#define WORDS_3(W) WORDS_2(W), W a3
#define WORDS_4(W) WORDS_3(W), W a4
#define WORDS_5(W) WORDS_4(W), W a5
#define WORDS_6(W) WORDS_5(W), W a6
#define WORDS_7(W) WORDS_6(W), W a7
#define WORDS_8(W) WORDS_7(W), W a8
#define WORDS_9(W) WORDS_8(W), W a9
#define WORDS_10(W) WORDS_9(W), W a10
#define WORDS_11(W) WORDS_10(W), W a11
#define WORDS_12(W) WORDS_11(W), W a12
#define WORDS_13(W) WORDS_12(W), W a13

#define TIMED_WORDS(Name, n, kind) TIMED_FUNCTION(Name, (WORDS_##n(handle)), (WORDS_##n()), kind)

#endif
