# `make` builds the command, the libraries, the Python package and the examples into build/. `make test` runs every check.
# `make install` and `make dist` are in packaging/build.mk.

# Linters, MPI libraries and PyTorch that the machine lacks are installed here.
export TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tutti/tools
export PATH := $(PATH):$(TOOLS)/lint/bin

# A fabric is compiled in where the C compiler finds its header. Every go command below takes the tags from GOFLAGS.
has = $(shell $(CC) $(CPPFLAGS) -E -include $(1) - </dev/null >/dev/null 2>&1 && echo $(2))
comma := ,
space := $() $()
CGO := $(filter 1,$(shell go env CGO_ENABLED 2>/dev/null))
ifdef CGO
TAGS ?= $(call has,infiniband/verbs.h,tutti_verbs) $(call has,rdma/fabric.h,tutti_ofi) $(call has,ucp/api/ucp.h,tutti_ucx)
endif
export GOFLAGS := $(GOFLAGS) -tags=$(subst $(space),$(comma),$(strip $(TAGS)))
export CGO_CPPFLAGS := $(CGO_CPPFLAGS) $(CPPFLAGS)

GENERATOR := internal/kernel/gen

.PHONY: all test tools lint fresh portable unit race arm64 scaling clean build/bin/tutti
.DELETE_ON_ERROR:

.DEFAULT_GOAL := all
include mpi/build.mk packaging/build.mk

# Without a C compiler there are no libraries.
all: build/bin/tutti $(HELP) $(if $(CGO),$(LIBRARIES) $(FINDERS))
	go build -o build/examples/ ./examples/...

# `tutti version` names the commit that Go stamps into it.
build/bin/tutti:
	go build -buildvcs=auto -o $@ ./cmd/tutti

# The tools bring headers, which a second make has to see.
test: tools
	$(MAKE) all lint fresh portable unit race arm64

tools:
	.ci/install-tools

# The linter's cache is keyed by content but holds paths, so a checkout that shares it gets findings in another's files.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/build/lint-cache
lint: tools
	go vet ./...
	go vet -C $(GENERATOR) ./...
	golangci-lint run --allow-serial-runners
	cd $(GENERATOR) && golangci-lint run --allow-serial-runners
	shellcheck .ci/* mpi/runtime/detach packaging/stage packaging/pack
	$(TOOLS)/torch/bin/ruff check
	$(TOOLS)/torch/bin/ruff format --check python packaging
	$(TOOLS)/torch/bin/mypy

# What is generated must be what is committed.
fresh:
	.ci/check-generated
	go mod tidy -diff
	go mod tidy -C $(GENERATOR) -diff

portable: GOFLAGS :=
portable:
	CGO_ENABLED=0 go build ./...
	GOARCH=arm64 go build ./...
	GOARCH=arm64 go vet ./...

# Go's test cache does not see the programs that tests build and run, hence -count=1.
# Packages take turns, since some tests have ranks that need a CPU each.
unit: tools
	SLOW=1 go test -count=1 -p 1 -timeout 15m ./...

race: tools
	go test -count=1 -race -short ./...

# The emulator shows that the kernels and the protocols compute rightly on arm64, but not that memory is ordered rightly.
EMULATED := GOARCH=arm64 CGO_ENABLED=0 go test -exec qemu-aarch64
arm64: GOFLAGS :=
arm64: tools
	$(EMULATED) ./internal/kernel
	$(EMULATED) -short -run 'EveryCollective|Integer|Operation|SameBitsOnEveryRank|Value|Request|Example' .

# Races the installed MPI libraries on 2, 4, 8 and so on, up to all of the machine's cores.
CORES ?= $(shell lscpu --parse=core | grep -v '^#' | sort -u | wc -l)
SETUPS ?= --mpi all
scaling: all
	sweep=$(CORES); for ranks in 1024 512 256 128 64 32 16 8 4 2; do [ $$ranks -ge $(CORES) ] || sweep=$$ranks,$$sweep; done; \
	build/bin/tutti bench $(SETUPS) --sweep $$sweep --rounds 5 --budget 10ms --sizes 8,1K,64K,1M all -o build/scaling.md -o build/scaling.json

clean:
	rm -rf build
