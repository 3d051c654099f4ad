/* A GPU runtime with 64 KiB of memory, whose address faults. */
#include <stddef.h>
#include <sys/mman.h>

static char contents[64 << 10];
void *device_memory, *device_contents = contents;

__attribute__((constructor)) static void start(void)
{
	device_memory = mmap(NULL, sizeof contents, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
