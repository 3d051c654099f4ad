/* Tutti as a component of Open MPI 4's coll framework. What it does not serve goes to the component that a
 * communicator would have had without it. */
#include <dlfcn.h>
#include <string.h>

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/coll/coll.h"
#include "ompi/mca/hook/base/base.h"

#include "../shim/profile.h"
#include "../shim/start.h"
#include "request.h"

#define EACH_COLLECTIVE(X) \
	COLLECTIVES(X, int, int, struct ompi_datatype_t *, struct ompi_op_t *, struct ompi_communicator_t *)

/* Applies EACH to the names of a collective's three forms. */
#define EACH_FORM(Name, name, ...) EACH(name) EACH(i##name) EACH(name##_init)

typedef struct {
	mca_coll_base_module_t super;
	struct comm comm;
	bool busy; /* in a call: any other is one that Tutti or the fall-back makes for its own ends */
	struct {
#define EACH(name) \
	__typeof__(((mca_coll_base_module_t *)0)->coll_##name) name; \
	mca_coll_base_module_t *name##_module;
		EACH_COLLECTIVE(EACH_FORM)
#undef EACH
	} fallback;
} tutti_module_t;

/* The same ranks cannot get a context again until they have all freed it. */
static struct comm *comm_of(tutti_module_t *module, ompi_communicator_t *comm)
{
	if (!module->comm.handle) {
		module->comm.id = ompi_comm_get_cid(comm) + 1;
		comm_open(&module->comm, (handle)comm);
	}
	return &module->comm;
}

/* The return addresses of a function's last calls of two kinds. */
struct sites {
	void *_Atomic programs, *_Atomic hosts;
};

/* Reports whether a call has come from one of MPI's functions. Open MPI also makes non-blocking calls of its own, as in
 * MPI_Comm_idup, which are not in the same order among the program's on all ranks. */
static bool is_programs(void *site, struct sites *known)
{
	if (site == known->programs || site == known->hosts)
		return site == known->programs;
	Dl_info caller;
	bool is = dladdr(site, &caller) && caller.dli_sname && (!strncmp(caller.dli_sname, "MPI", 3) || !strncmp(caller.dli_sname, "PMPI", 4));
	*(is ? &known->programs : &known->hosts) = site;
	return is;
}

#define DEFINE(Name, name, kind, parameters, arguments, ...) \
	static int run_##name(SPREAD parameters, mca_coll_base_module_t *base) \
	{ \
		tutti_module_t *module = (tutti_module_t *)base; \
		const struct request *request = &(struct request){.collective = IS_##Name, __VA_ARGS__}; \
		bool nested = module->busy, timed = !nested && profile_wants(); \
		int64_t start = timed ? profile_enter(__builtin_return_address(0)) : 0; \
		int code; \
		module->busy = true; \
		if (nested || !session.world || !serve(comm_of(module, comm), request, &code)) \
			code = module->fallback.name(SPREAD arguments, module->fallback.name##_module); \
		if (timed) \
			profile_collective(&module->comm, request, code, start); \
		module->busy = nested; \
		return code; \
	}
EACH_COLLECTIVE(DEFINE)

#define DEFINE_FORM(Name, name, in_form, parameters, arguments, ...) \
	static int run_##name(SPREAD parameters, mca_coll_base_module_t *base) \
	{ \
		static struct function function = {#name, MANAGEMENT, 0, 0, NULL}; \
		static struct sites sites; \
		tutti_module_t *module = (tutti_module_t *)base; \
		const struct request *request = &(struct request){.collective = IS_##Name, .form = in_form, __VA_ARGS__}; \
		if (!session.world || !is_programs(__builtin_return_address(0), &sites) || module->busy) \
			return module->fallback.name(SPREAD arguments, module->fallback.name##_module); \
		bool timed = profile_wants(); \
		int64_t start = timed ? profile_enter(__builtin_return_address(0)) : 0; \
		int code; \
		module->busy = true; \
		if (!request_make(comm_of(module, comm), request, place, &code)) \
			code = module->fallback.name(SPREAD arguments, module->fallback.name##_module); \
		module->busy = false; \
		if (timed && in_form == IMMEDIATE) \
			profile_collective(&module->comm, request, code, start); \
		else if (timed) \
			profile_function(&function, start); \
		return code; \
	}

#define DEFINE_REQUESTS(Name, name, kind, parameters, arguments, ...) \
	DEFINE_FORM(Name, i##name, IMMEDIATE, (SPREAD parameters, ompi_request_t **place), (SPREAD arguments, place), __VA_ARGS__) \
	DEFINE_FORM(Name, name##_init, PERSISTENT, (SPREAD parameters, struct ompi_info_t *info, ompi_request_t **place), \
	            (SPREAD arguments, info, place), __VA_ARGS__)
EACH_COLLECTIVE(DEFINE_REQUESTS)

static void construct(tutti_module_t *module)
{
	*module = (tutti_module_t){.super = module->super};
}

static void destruct(tutti_module_t *module)
{
	comm_close(&module->comm);
#define EACH(name) \
	if (module->fallback.name##_module) \
		OBJ_RELEASE(module->fallback.name##_module);
	EACH_COLLECTIVE(EACH_FORM)
#undef EACH
}

static OBJ_CLASS_INSTANCE(tutti_module_t, mca_coll_base_module_t, construct, destruct);

/* Open MPI enables modules from the lowest priority up, so the communicator now has the runner-up's functions.
 * It takes a module's own after this. */
static int enable(mca_coll_base_module_t *base, ompi_communicator_t *comm)
{
	tutti_module_t *module = (tutti_module_t *)base;
#define EACH(name) \
	if ((module->fallback.name = comm->c_coll->coll_##name)) { \
		module->fallback.name##_module = comm->c_coll->coll_##name##_module; \
		OBJ_RETAIN(module->fallback.name##_module); \
		module->super.coll_##name = run_##name; \
	}
	EACH_COLLECTIVE(EACH_FORM)
#undef EACH
	return OMPI_SUCCESS;
}

static int priority = 90;

static mca_coll_base_module_t *query_comm(ompi_communicator_t *comm, int *offered)
{
	if (OMPI_COMM_IS_INTER(comm))
		return NULL;
	tutti_module_t *module = OBJ_NEW(tutti_module_t);
	if (!module)
		return NULL;
	*offered = priority;
	module->super.coll_module_enable = enable;
	return &module->super;
}

/* Open MPI calls collectives itself, as in MPI-IO, with types of which it keeps no record. Asking for one is fatal. */
static bool is_private(handle word)
{
	ompi_datatype_t *type = (ompi_datatype_t *)word;
	return !type->args && !ompi_datatype_is_predefined(type);
}

/* The world's modules are chosen before it can carry a message, so the session starts at the end of MPI_Init. */
static void start(int argc, char **argv, int requested, int *provided)
{
	(void)argc, (void)argv, (void)requested, (void)provided;
	host.is_private = is_private;
	session_start();
}

static ompi_hook_base_component_t hook = {
	.hookm_version = {OMPI_HOOK_BASE_VERSION_1_0_0, .mca_component_name = "tutti"},
	.hookm_mpi_init_bottom = start,
};

static int query(bool progress_threads, bool mpi_threads)
{
	(void)progress_threads, (void)mpi_threads;
	if (priority <= 0 || dlsym(RTLD_DEFAULT, "tutti_mpi_is_preloaded"))
		return OMPI_ERR_NOT_AVAILABLE;
	return ompi_hook_base_register_callbacks(&hook);
}

extern const mca_coll_base_component_t mca_coll_tutti_component;

static int register_parameters(void)
{
	int index = mca_base_component_var_register(&mca_coll_tutti_component.collm_version, "priority",
	                                            "Priority of the tutti coll component; 0 turns it off", MCA_BASE_VAR_TYPE_INT,
	                                            NULL, 0, 0, OPAL_INFO_LVL_3, MCA_BASE_VAR_SCOPE_ALL_EQ, &priority);
	return index < 0 ? index : OMPI_SUCCESS;
}

const mca_coll_base_component_t mca_coll_tutti_component = {
	.collm_version = {
		MCA_COLL_BASE_VERSION_2_0_0,
		.mca_component_name = "tutti",
		MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION),
		.mca_register_component_params = register_parameters,
	},
	.collm_init_query = query,
	.collm_comm_query = query_comm,
};
