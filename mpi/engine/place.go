package main

/*
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>

typedef struct { const char *object, *function; uintptr_t offset; } place;

// The object is null for an address in none, and empty for one in the program itself.
static place place_of(uintptr_t address)
{
	Dl_info info;
	struct link_map *object;
	if (!dladdr1((void *)address, &info, (void **)&object, RTLD_DL_LINKMAP))
		return (place){0};
	return (place){object->l_name, info.dli_sname, address - object->l_addr};
}
*/
import "C"

import (
	"os"
	"path/filepath"

	"github.com/tutti/tutti/internal/engine/profile"
)

// placeOf returns that of the call with a return address, or nil if it is in no object.
func placeOf(site uintptr) *profile.Place {
	found := C.place_of(C.uintptr_t(site - 1))
	if found.object == nil {
		return nil
	}
	place := &profile.Place{Function: C.GoString(found.function), Offset: uint64(found.offset)}
	// Without a path, the function and the offset still say something.
	if *found.object == 0 {
		place.Object, _ = os.Executable()
	} else {
		place.Object, _ = filepath.Abs(C.GoString(found.object))
	}
	if info, err := os.Stat(place.Object); err == nil {
		place.Modified = info.ModTime().Unix()
	}
	return place
}
