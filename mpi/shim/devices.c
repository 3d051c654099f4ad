#include "devices.h"

#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/uio.h>
#include <unistd.h>

static const char *const runtimes[] = {"libcuda.so", "libcudart.so", "libamdhip64.so", "libhsa-runtime64.so", "libze_loader.so"};
static const char *const drivers[] = {"/dev/nvidiactl", "/dev/kfd"};

static const char *program; /* where its image starts; its data and the heap follow */
static const struct link_map *newest; /* at the start: the engine, which is never unloaded */
static atomic_ullong loads_seen;
static atomic_bool found;

struct scan {
	unsigned long long loads;
	bool found;
};

static int look_at(struct dl_phdr_info *object, size_t size, void *data)
{
	(void)size;
	struct scan *scan = data;
	if ((scan->loads = object->dlpi_adds) == loads_seen)
		return 1;
	const char *slash = strrchr(object->dlpi_name, '/'), *name = slash ? slash + 1 : object->dlpi_name;
	for (size_t i = 0; i < sizeof runtimes / sizeof *runtimes; i++)
		scan->found |= strncmp(name, runtimes[i], strlen(runtimes[i])) == 0;
	return scan->found;
}

__attribute__((noinline)) static void scan(void)
{
	struct scan scan = {0};
	dl_iterate_phdr(look_at, &scan);
	if (scan.found)
		found = true;
	if (scan.loads != loads_seen)
		loads_seen = scan.loads;
}

void devices_watch(void)
{
	program = (const char *)getauxval(AT_PHDR);
	for (newest = _r_debug.r_map; newest->l_next && !strstr(newest->l_name, "/libtutti-engine.so");)
		newest = newest->l_next;
	scan();
}

/* The loader appends to its list. */
bool devices_possible(void) { return found || __atomic_load_n(&newest->l_next, __ATOMIC_RELAXED); }

bool devices_present(void)
{
	if (!found && devices_possible())
		scan();
	return found;
}

bool devices_expected(void)
{
	static atomic_int installed = -1;
	if (installed < 0) {
		bool any = false;
		for (size_t i = 0; i < sizeof drivers / sizeof *drivers; i++)
			any |= access(drivers[i], F_OK) == 0;
		installed = any;
	}
	return installed || devices_present();
}

static bool is_on_stack(const char *address)
{
	static _Thread_local struct { void *low; size_t size; } stack;
	pthread_attr_t attributes;
	if (!stack.size && pthread_getattr_np(pthread_self(), &attributes) == 0) {
		pthread_attr_getstack(&attributes, &stack.low, &stack.size);
		pthread_attr_destroy(&attributes);
	}
	const char *frame = __builtin_frame_address(0), *low = stack.low;
	return low <= frame && frame <= address && address < low + stack.size;
}

/* Linux refuses to copy from an address that faults, and from a device's memory that is mapped across the bus. */
bool devices_hold(const void *address)
{
	const char *at = address;
	if ((program <= at && at < (const char *)sbrk(0)) || is_on_stack(at) || !devices_present())
		return false;
	struct iovec own = {&(char){0}, 1}, other = {(void *)address, 1};
	return process_vm_readv(getpid(), &own, 1, &other, 1, 0) != 1;
}
