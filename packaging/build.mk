# Installing and packing. build/ is laid out as a prefix, whose parts find each other by relative paths.

PREFIX ?= /usr/local
DIST ?= build/dist
VERSION := $(file < internal/config/version.txt)

# What a C program's build needs to find the library.
FINDERS := build/lib/pkgconfig/tutti.pc build/lib/cmake/tutti/tutti-config.cmake build/lib/cmake/tutti/tutti-config-version.cmake

# What a site's users load to turn Tutti on. It is built with the library that it preloads.
MODULEFILE := build/share/modulefiles/tutti/$(VERSION)
all: $(if $(CGO),$(MODULEFILE))

# What the command says of itself.
MANUAL := build/share/man/man1/tutti.1
BASH_COMPLETION := build/share/bash-completion/completions/tutti
ZSH_COMPLETION := build/share/zsh/site-functions/_tutti
FISH_COMPLETION := build/share/fish/vendor_completions.d/tutti.fish
HELP := $(MANUAL) $(BASH_COMPLETION) $(ZSH_COMPLETION) $(FISH_COMPLETION)

# The backend for PyTorch. PYTHONPATH=build/python makes it importable, and only its wheel needs Python to be built.
PACKAGE := $(addprefix build/,$(wildcard python/tutti/py.typed python/tutti/*.py python/tutti/*/*.py)) build/python/tutti/lib \
	build/lib/libtutti.so.0 $(ENGINE)
WHEEL := build/dist/tutti-$(VERSION)-py3-none-linux_$(shell uname -m).whl
all: $(if $(CGO),python $(if $(shell command -v python3),$(WHEEL)))

.PHONY: install dist tarball deb python

python: $(PACKAGE)

build/python/%: python/%
	install -D -m 644 $< $@

build/python/tutti/lib: | build/lib/libtutti.so.0
	mkdir -p $(@D) && ln -sfn ../../lib $@

$(WHEEL): $(filter-out %/lib,$(PACKAGE)) packaging/tutti_wheel.py LICENSE | build/python/tutti/lib
	python3 -B packaging/tutti_wheel.py $(@D)

# sudo often hides go. Then what has been built is installed as it is.
install: $(if $(shell command -v go),all)
	packaging/stage "$(DESTDIR)$(PREFIX)"

dist: tarball deb

tarball: all
	packaging/pack tar $(VERSION) "$(DIST)"

deb: all
	packaging/pack deb $(VERSION) "$(DIST)"

fill = mkdir -p $(@D) && sed 's/@VERSION@/$(VERSION)/' $< >$@

# One of an older version would be installed too, and name the same library.
$(MODULEFILE): packaging/modulefile.in
	rm -rf $(@D)
	$(fill)

build/lib/pkgconfig/%: packaging/%.in internal/config/version.txt
	$(fill)

build/lib/cmake/tutti/%: packaging/%.in internal/config/version.txt
	$(fill)

build/lib/cmake/tutti/%: packaging/%
	install -D -m 644 $< $@

$(MANUAL): ASK := manual
$(BASH_COMPLETION): ASK := completion bash
$(ZSH_COMPLETION): ASK := completion zsh
$(FISH_COMPLETION): ASK := completion fish
$(HELP): build/bin/tutti
	@mkdir -p $(@D)
	$< $(ASK) >$@
