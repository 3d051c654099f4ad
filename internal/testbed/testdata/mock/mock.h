// What the mock libraries share. Every call fails whose name is in MOCK_FAIL, which a rank may change as it runs.
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline bool is_set(const char *variable, const char *value) {
	const char *text = getenv(variable);
	return text && strcmp(text, value) == 0;
}

static inline bool fails(const char *call) {
	static bool said;
	if (!is_set("MOCK_FAIL", call)) return false;
	if (!said) fprintf(stderr, "mock: failing %s\n", call);
	errno = EIO;
	return said = true;
}

// REAL is a function of the library that a mock wraps. The build gives that library's path.
#define REAL(name) \
	({ \
		static __typeof__(name) *real; \
		real ? real : (real = dlsym(dlopen(WRAPPED, RTLD_NOW), #name)); \
	})
