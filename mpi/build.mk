# The C API, the preload and the Open MPI component. Only the last needs an MPI's headers.

CFLAGS ?= -O2 -g
STRICT := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror

ENGINE := build/lib/tutti/libtutti-engine.so
API := $(wildcard mpi/api/*.c)
SHIM := $(API) $(wildcard mpi/shim/*.c)
HEADERS := $(wildcard mpi/*/*.h mpi/*/exports.map) mpi/build.mk

LIBRARIES := $(ENGINE) build/lib/libtutti.so build/lib/libtutti-mpi.so build/include/tutti.h build/share/tutti/valgrind.supp

OMPI_CC := $(shell command -v mpicc.openmpi || command -v mpicc)
OMPI_INCLUDES := $(if $(OMPI_CC),$(shell $(OMPI_CC) --showme:incdirs 2>/dev/null))
ifneq ($(and $(wildcard $(OMPI_INCLUDES:%=%/ompi/mca/coll/coll.h)),$(findstring Open MPI 4.,$(shell $(OMPI_CC) --showme:version 2>&1))),)
LIBRARIES += build/lib/openmpi/mca_coll_tutti.so
endif

# $(call library,DIRECTORY IN mpi/,PATH TO lib/,MORE FLAGS). Nothing is unloaded, since the Go runtime cannot be.
library = mkdir -p $(@D) && $(CC) $(STRICT) $(CFLAGS) -shared -fPIC -flto=auto -fno-semantic-interposition -pthread \
	-DENGINE_PATH='"$(2)/tutti/libtutti-engine.so"' -o $@ $(filter %.c,$^) $(LDFLAGS) \
	-Wl,-z,nodelete,--version-script=mpi/$(1)/exports.map -ldl $(3)

# Go would make its archive anew each time, so the identities of its packages say whether anything is out of date.
.PHONY: always
build/engine/packages: always
	@mkdir -p $(@D) && now=$$(go list -C $(@D) -buildmode=c-archive -deps -export -f '{{.BuildID}}' ../../mpi/engine) && \
		if [ "$$now" != "$$(cat $@ 2>/dev/null)" ]; then echo "$$now" >$@; fi

# Debugging information stays out, since Valgrind 3.19 cannot read Go's.
build/engine/engine.a: build/engine/packages
	go build -buildmode=c-archive -ldflags=-w -o $@ ./mpi/engine

$(ENGINE): build/engine/engine.a $(wildcard mpi/runtime/*) mpi/engine/engine.h mpi/build.mk
	mpi/runtime/detach $< build/engine/objects
	mkdir -p $(@D) && $(CC) $(STRICT) $(CFLAGS) -shared -fPIC -ftls-model=initial-exec -pthread -o $@ \
		$(filter %.c,$^) build/engine/objects/*.o $(LDFLAGS) \
		-Wl,-Bsymbolic,-z,now,-z,defs,--version-script=mpi/runtime/exports.map -ldl -lresolv

build/lib/libtutti.so.0: $(API) $(HEADERS)
	$(call library,api,.,-Xlinker -soname=$(@F))

build/lib/libtutti.so: build/lib/libtutti.so.0
	ln -sf $(<F) $@

build/lib/libtutti-mpi.so: $(SHIM) $(wildcard mpi/preload/*.c) $(HEADERS)
	$(call library,preload,.,-ftls-model=initial-exec)

build/lib/openmpi/mca_coll_tutti.so: $(SHIM) $(wildcard mpi/ompi/*.c) $(HEADERS)
	$(call library,ompi,..,$(OMPI_INCLUDES:%=-isystem %) $(shell $(OMPI_CC) --showme:link))

build/include/tutti.h: mpi/include/tutti.h
	install -D -m 644 $< $@

build/share/tutti/valgrind.supp: mpi/runtime/valgrind.supp
	install -D -m 644 $< $@
