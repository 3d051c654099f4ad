#include "client.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* These layouts and numbers are the ABI of libpmix.so.2. */
struct proc {
	char nspace[256];
	uint32_t rank;
};

struct value {
	uint16_t type;
	union {
		bool flag;
		char *string;
		int integer;
		uint32_t uint32;
		void *widest[3];
	} data;
};

struct info {
	char key[512];
	uint32_t flags;
	struct value value;
};

enum { BOOL = 1, STRING = 3, INT = 6, UINT32 = 14, GLOBAL = 3, TYPE_MISMATCH = -18 };
#define ALL_RANKS (UINT32_MAX - 1)

#define FUNCTIONS(X) \
	X(int, Init, struct proc *, struct info *, size_t) \
	X(int, Put, uint8_t, const char *, struct value *) \
	X(int, Commit, void) \
	X(int, Fence, const struct proc *, size_t, const struct info *, size_t) \
	X(int, Get, const struct proc *, const char *, const struct info *, size_t, struct value **) \
	X(int, Abort, int, const char *, struct proc *, size_t) \
	X(int, Finalize, const struct info *, size_t) \
	X(const char *, Error_string, int) \
	X(const char *, Get_version, void)

#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
static struct {
	FUNCTIONS(DECLARE)
} pmix;

static struct proc self;

const char *client_load(void)
{
	/* Its plug-ins look for its symbols among the global ones. */
	void *library = dlopen("libpmix.so.2", RTLD_NOW | RTLD_GLOBAL);
#define FIND(result, name, ...) \
	if (!library || !(pmix.name = (result(*)(__VA_ARGS__))dlsym(library, "PMIx_" #name))) \
		return strdup(dlerror());
	FUNCTIONS(FIND)
	return NULL;
}

const char *client_version(void) { return pmix.Get_version(); }
const char *client_error(int status) { return pmix.Error_string(status); }

static int get(uint32_t rank, const char *key, int seconds, uint16_t type, struct value *into)
{
	struct proc proc = self;
	proc.rank = rank;
	struct info timeout = {.key = "pmix.timeout", .value = {INT, {.integer = seconds}}};
	struct value *value;
	int status = pmix.Get(&proc, key, seconds ? &timeout : NULL, seconds ? 1 : 0, &value);
	if (status)
		return status;
	*into = *value;
	free(value);
	return into->type == type ? 0 : TYPE_MISMATCH;
}

int client_init(uint32_t *rank, uint32_t *size)
{
	struct value value = {0};
	int status = pmix.Init(&self, NULL, 0);
	status = status ? status : get(ALL_RANKS, "pmix.job.size", 0, UINT32, &value);
	*rank = self.rank;
	*size = value.data.uint32;
	return status;
}

int client_put(const char *key, const char *text)
{
	int status = pmix.Put(GLOBAL, key, &(struct value){STRING, {.string = (char *)text}});
	return status ? status : pmix.Commit();
}

int client_fence(void)
{
	return pmix.Fence(NULL, 0, &(struct info){.key = "pmix.collect", .value = {BOOL, {.flag = true}}}, 1);
}

int client_get(uint32_t rank, const char *key, int seconds, char **text)
{
	struct value value = {0};
	int status = get(rank, key, seconds, STRING, &value);
	*text = status ? NULL : value.data.string;
	return status;
}

void client_abort(void) { pmix.Abort(1, "Tutti has ended the job", NULL, 0); }
void client_finalize(void) { pmix.Finalize(NULL, 0); }
