/* The part of libpmix that Tutti uses. Functions that return int return a pmix_status_t. */
#include <stdint.h>

/* Returns null, or why the library cannot be loaded. */
const char *client_load(void);
const char *client_version(void);
const char *client_error(int status);

int client_init(uint32_t *rank, uint32_t *size);
int client_put(const char *key, const char *text);
int client_fence(void);
/* Waits at most so many seconds, unless that is 0. The caller frees *text. */
int client_get(uint32_t rank, const char *key, int seconds, char **text);
void client_abort(void);
void client_finalize(void);
