/* Tutti as a component of Open MPI 4's coll framework. What it does not serve goes to the component that a
 * communicator would have had without it. */
#include <dlfcn.h>

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/coll/coll.h"
#include "ompi/mca/hook/base/base.h"

#include "../shim/profile.h"
#include "../shim/start.h"

#define EACH_COLLECTIVE(X) \
	COLLECTIVES(X, int, int, struct ompi_datatype_t *, struct ompi_op_t *, struct ompi_communicator_t *)

#define FALLBACK(Name, name, ...) \
	mca_coll_base_module_##name##_fn_t name; \
	mca_coll_base_module_t *name##_module;

typedef struct {
	mca_coll_base_module_t super;
	struct comm comm;
	bool opened;
	bool busy; /* in a call: any other is one that Tutti or the fall-back makes for its own ends */
	struct {
		EACH_COLLECTIVE(FALLBACK)
	} fallback;
} tutti_module_t;

static bool served(tutti_module_t *module, ompi_communicator_t *comm, const struct request *request, int *code)
{
	if (!module->opened)
		comm_open(&module->comm, (handle)comm);
	module->opened = true;
	return serve(&module->comm, request, code);
}

#define DEFINE(Name, name, kind, parameters, arguments, ...) \
	static int run_##name(SPREAD parameters, mca_coll_base_module_t *base) \
	{ \
		tutti_module_t *module = (tutti_module_t *)base; \
		const struct request *request = &(struct request){.collective = IS_##Name, __VA_ARGS__}; \
		bool nested = module->busy, timed = !nested && profile_wants(); \
		int64_t start = timed ? profile_enter() : 0; \
		int code; \
		module->busy = true; \
		if (nested || !session.world || !served(module, comm, request, &code)) \
			code = module->fallback.name(SPREAD arguments, module->fallback.name##_module); \
		if (timed) \
			profile_collective(&module->comm, request, code, start, __builtin_return_address(0)); \
		module->busy = nested; \
		return code; \
	}
EACH_COLLECTIVE(DEFINE)

static void construct(tutti_module_t *module)
{
	*module = (tutti_module_t){.super = module->super};
}

static void destruct(tutti_module_t *module)
{
	comm_close(&module->comm);
#define RELEASE(Name, name, ...) \
	if (module->fallback.name##_module) \
		OBJ_RELEASE(module->fallback.name##_module);
	EACH_COLLECTIVE(RELEASE)
}

static OBJ_CLASS_INSTANCE(tutti_module_t, mca_coll_base_module_t, construct, destruct);

/* Open MPI enables modules from the lowest priority up, so the communicator now has the runner-up's functions. */
static int enable(mca_coll_base_module_t *base, ompi_communicator_t *comm)
{
	tutti_module_t *module = (tutti_module_t *)base;
#define KEEP(Name, name, ...) \
	if (!comm->c_coll->coll_##name) \
		return OMPI_ERR_NOT_FOUND; \
	module->fallback.name = comm->c_coll->coll_##name; \
	module->fallback.name##_module = comm->c_coll->coll_##name##_module; \
	OBJ_RETAIN(module->fallback.name##_module);
	EACH_COLLECTIVE(KEEP)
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
#define OFFER(Name, name, ...) module->super.coll_##name = run_##name;
	EACH_COLLECTIVE(OFFER)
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
