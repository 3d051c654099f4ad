/* Prints the offset of a call and its line, as a profiler sees them: by the return address. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

__attribute__((noinline)) static void collective(int line)
{
	char *call = (char *)__builtin_return_address(0) - 1;
	Dl_info info;
	struct link_map *object;
	dladdr1(call, &info, (void **)&object, RTLD_DL_LINKMAP);
	printf("%lu %d\n", (unsigned long)call - object->l_addr, line);
}

static void solve(void)
{
	collective(__LINE__);
	fflush(stdout);
}

int main(void)
{
	solve();
	return 0;
}
