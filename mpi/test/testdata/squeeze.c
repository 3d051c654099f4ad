/* Preloaded behind Tutti, it sets a limit once the host has started. SQUEEZE holds ulimit's letter, and the room to leave. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "check.h"

/* Root has no limit on threads, and other tests' threads must not count. */
static void become_a_user_apart(void)
{
	CHECK(setresuid(1000000 + getpid(), -1, -1) == 0);
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct rights[2];
	CHECK(syscall(SYS_capget, &header, rights) == 0);
	rights[0].effective &= ~(1u << CAP_SYS_RESOURCE | 1u << CAP_SYS_ADMIN);
	CHECK(syscall(SYS_capset, &header, rights) == 0);
}

static void limit(int resource, rlim_t to) { CHECK(setrlimit(resource, &(struct rlimit){to, to}) == 0); }

int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
	int code = ((__typeof__(PMPI_Init_thread) *)dlsym(RTLD_NEXT, "PMPI_Init_thread"))(argc, argv, required, provided);
	const char *squeeze = getenv("SQUEEZE");
	long room = atol(squeeze + 1), end = 0;
	switch (*squeeze) {
	case 'v':
		limit(RLIMIT_AS, (status_of("VmSize") << 10) + (room << 20));
		break;
	case 'd':
		limit(RLIMIT_DATA, (status_of("VmData") << 10) + (room << 20));
		break;
	case 'f':
		limit(RLIMIT_FSIZE, room << 20);
		break;
	case 'n':
		while (room > 0)
			room -= fcntl(end++, F_GETFD) < 0;
		limit(RLIMIT_NOFILE, end);
		break;
	case 'u':
		become_a_user_apart();
		limit(RLIMIT_NPROC, status_of("Threads") + room);
	}
	return code;
}
