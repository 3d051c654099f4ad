#include "start.h"

#include <elf.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../api/comm.h"
#include "../api/guest.h"
#include "devices.h"
#include "idle.h"
#include "messages.h"
#include "predefined.h"
#include "profile.h"
#include "progress.h"
#include "queue.h"
#include "serve.h"
#include "session.h"

static void step_aside(const char *why)
{
	const char prefix[] = "tutti: ";
	char line[ERROR_SIZE];
	snprintf(line, sizeof line, "%s", why);
	for (char *end; (end = strchr(line, '\n'));)
		*end = ' ';
	fprintf(stderr, "%s%s; the MPI library runs all calls itself\n", strncmp(why, prefix, strlen(prefix)) ? prefix : "", line);
}

/* Without a usable MPI, only the launcher can say which rank this is. */
static bool seems_first(void)
{
	static const char *const names[] = {"PMIX_RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"};
	for (size_t i = 0; i < sizeof names / sizeof *names; i++)
		if (getenv(names[i]))
			return atoi(getenv(names[i])) == 0;
	return true;
}

/* Go's linker leaves a note in what it makes. */
static int has_go_note(struct dl_phdr_info *object, size_t size, void *unused)
{
	(void)size, (void)unused;
	for (int i = 0; i < object->dlpi_phnum && !strstr(object->dlpi_name, "/libtutti-engine.so"); i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		const char *at = (const char *)object->dlpi_addr + segment->p_vaddr, *end = at + segment->p_memsz;
		size_t pad = segment->p_align == 8 ? 7 : 3;
		while (segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) < end) {
			const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
			if (note->n_namesz == 4 && memcmp(note + 1, "Go\0", 4) == 0)
				return 1;
			at += ((sizeof *note + note->n_namesz + pad) & ~pad) + ((note->n_descsz + pad) & ~pad);
		}
	}
	return 0;
}

/* Returns null, or why this rank cannot serve. */
static const char *prepare(void)
{
	session.settings = (struct settings){.environment = environ, .collectives = collective_names, .start_timeout = 60};
	if ((session.idle = idle_is_chosen(&session.settings)))
		return NULL;
	if (dl_iterate_phdr(has_go_note, NULL))
		return "this is a Go program, and a process has room for one Go runtime";
	const bool *tolerates_faults = host_symbol("ompi_ftmpi_enabled");
	if (tolerates_faults && *tolerates_faults)
		return "this job has fault tolerance turned on, and Tutti would not hear of a revoked communicator";
	engine_thread_stack = 256 << 10; /* none of the program's code runs there */
	return engine_call(ENTRY_SETTINGS, &session.settings) == TUTTI_OK ? NULL : tutti_error();
}

static double seconds(void) { return session_now() / 1e9; }

static void await(handle *request, double deadline)
{
	status ignored;
	for (int done, looks = 0; host.Test(request, &done, &ignored) || !done; ++looks % 256 ? sched_yield() : usleep(1))
		if (seconds() > deadline)
			session_abort("tutti: rank %d has waited %gs in MPI_Init for the other ranks to start Tutti; every rank needs it, "
			              "or none (TUTTI_START_TIMEOUT sets the wait)", session.rank, session.settings.start_timeout);
}

/* The first rank of each sort, or the job's size. */
struct first_ranks {
	int unable, idle, busy;
};

/* Ranks without Tutti are by now in the program's own calls. Those cannot match a non-blocking call, let alone a
 * second one on the communicator that the first has made. */
static struct first_ranks find_first_ranks(bool able, int size)
{
	double deadline = seconds() + session.settings.start_timeout;
	int me = session.rank;
	struct first_ranks own = {able ? size : me, session.idle ? me : size, session.idle ? size : me}, first = {0};
	handle request = 0;
	host.Comm_idup(host.world, &session.comm, &request);
	await(&request, deadline);
	host.Iallreduce(&own, &first, sizeof own / sizeof(int), host.integer, host.min, session.comm, &request);
	await(&request, deadline);
	return first;
}

/* Reports whether all ranks are able, and alike. If not, one of them has said so. */
static bool is_unanimous(struct first_ranks first, int size, const char *excuse)
{
	if (first.unable == session.rank)
		step_aside(excuse);
	if (first.unable < size || first.idle == size || first.busy == size)
		return first.unable == size;
	if (first.busy == session.rank) {
		char why[ERROR_SIZE];
		const char *own = idle_serve_setting();
		if (strcmp(own, "none") == 0) {
			snprintf(why, sizeof why, "TUTTI_PROFILE is set on rank %d but not on rank %d; it must reach all", first.busy, first.idle);
			step_aside(why);
			return false;
		}
		snprintf(why, sizeof why, "TUTTI_SERVE is \"%s\" on rank 0 but \"%s\" on rank %d; it must be the same on all",
		         first.idle ? own : "none", first.idle ? "none" : own, first.idle + first.busy);
		step_aside(why);
	}
	return false;
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, the oldest last. */
static int stop(handle self, int key, void *value, void *extra)
{
	(void)self, (void)key, (void)value, (void)extra;
	tutti_comm *world = session.world;
	profile_stop();
	queue_stop();
	if (session.on_stop)
		session.on_stop();
	session.world = NULL;
	comm_close_all();
	if (session.idle) {
		idle_report();
	} else {
		if (tutti_comm_free(world) == TUTTI_ERR_MISMATCH) /* in a communicator that has been freed since */
			session_abort("%s", tutti_error());
		progress_stop();
		host.Comm_free(&session.comm);
	}
	host.Group_free(&session.world_group);
	host.Comm_free(&session.self);
	return 0;
}

/* Other ranks may need an answer from the engine's threads before they come. A host that spins would starve those,
 * on a shared core or under Valgrind. */
static int combine_politely(void *context, uint32_t *words, size_t count, bool by_maximum)
{
	handle request = 0;
	host.Ibarrier(session.comm, &request);
	await(&request, seconds() + 2 * session.settings.start_timeout);
	return comm_combine(context, words, count, by_maximum);
}

static tutti_comm *join(int size)
{
	static tutti_comm no_engine;
	if (session.idle)
		return session.settings.stats && session.rank == 0 ? &no_engine : NULL;
	tutti_host offer = {.struct_size = sizeof offer, .rank = session.rank, .size = size, .context = &session.comm};
	messages_offer(&offer);
	progress_start();
	struct observer observer = {host_version(), .only_collectives = !progress_sees_looks};
	tutti_comm *world = NULL;
	int code = comm_start(&(struct start){environ, &offer, combine_politely, NULL, &observer}, &world);
	if (code != TUTTI_OK && session.rank == 0) /* it fails on all ranks or on none */
		step_aside(tutti_error());
	if (!world)
		progress_stop();
	return world;
}

void session_start(void)
{
	static bool tried;
	if (tried)
		return;
	tried = true;
	const char *excuse = host_recognise();
	if (excuse) {
		if (seems_first())
			step_aside(excuse);
		return;
	}

	int size, key;
	host.Comm_rank(host.world, &session.rank);
	host.Comm_size(host.world, &size);
	excuse = prepare();
	bool agreed = is_unanimous(find_first_ranks(!excuse, size), size, excuse);
	host_return_errors(session.comm);
	tutti_comm *world = agreed ? join(size) : NULL;
	if (!world || session.idle)
		host.Comm_free(&session.comm);
	if (!world)
		return;

	predefined_find();
	datatype_start();
	devices_watch();
	session.expects_devices = !session.idle && handover_expected(session.comm);
	host.Comm_group(host.world, &session.world_group);
	host.Comm_dup(host.self, &session.self);
	host_return_errors(session.self);
	host.Comm_create_keyval(never_copy, stop, &key, NULL);
	host.Comm_set_attr(host.self, key, NULL);
	session.world = world;
	profile_start();
}
