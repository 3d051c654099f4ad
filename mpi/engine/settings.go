package main

// #include "engine.h"
import "C"

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/rules"
)

// tuttiSettings reads what the shim needs. It also finds every fault in a setting that would stop tuttiStart before
// that has reached the other ranks.
//
//export tuttiSettings
func tuttiSettings(out *C.struct_settings, text *C.char) (code C.int) {
	defer contain(&code, text)
	// Go's own copy of the environment is the one with which the process started.
	settings, err := config.Load(goStrings(out.environment), nil)
	if err != nil {
		return report(err, text)
	}
	out.start_timeout = C.double(cmp.Or(settings.StartTimeout, config.UsualStart).Seconds())
	out.serve_devices, out.stats = C.bool(settings.ServeWithGPU), C.bool(settings.Stats)
	out.profile = settings.Profile != ""
	// The host's calls would be neither reproducible nor checked.
	out.chooses = C.bool(slices.Contains(settings.Serve, "auto") && !settings.Reproducible && !settings.Check)
	if _, err := rules.Force(settings.Algorithms); err != nil {
		return report(err, text)
	}
	served, nodeOnly, err := readServe(settings.Serve, goStrings(out.collectives))
	for i, is := range served {
		out.served[i] = C.bool(is)
	}
	out.node_only = C.bool(nodeOnly)
	return report(err, text)
}

// readServe says of each collective whether TUTTI_SERVE names it. Its node may stand alone or in a list.
func readServe(words, collectives []string) (served []bool, nodeOnly bool, err error) {
	served = make([]bool, len(collectives))
	for _, word := range words {
		switch i := slices.Index(collectives, strings.TrimPrefix(word, "mpi_")); {
		case i >= 0:
			served[i] = true
		case word == "all", word == "auto", word == "node" && len(words) == 1:
			served = slices.Repeat([]bool{true}, len(collectives))
		case word != "node" && word != "none":
			const forms = 3
			return nil, false, fault.Argument("TUTTI_SERVE: %q is not auto, all, node, none, or one of %s, or such a form as ibcast or bcast_init",
				word, strings.Join(collectives[:len(collectives)/forms], ", "))
		}
	}
	return served, slices.Contains(words, "node"), nil
}
