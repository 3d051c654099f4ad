package main

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti/cmd/tutti/internal/launch"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/kernel"
	"github.com/tutti/tutti/internal/network/builtin"
)

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Name this build's commit, and what was compiled in",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			info, _ := debug.ReadBuildInfo()
			fmt.Fprint(cmd.OutOrStdout(), describeBuild(cmp.Or(info, new(debug.BuildInfo))))
		},
	}
}

func describeBuild(info *debug.BuildInfo) string {
	settings := map[string]string{}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	pmix := "no, since cgo was off"
	if settings["CGO_ENABLED"] == "1" {
		pmix = "yes"
	}
	preload, err := launch.FindPreload()
	if err != nil {
		preload = "none: " + err.Error()
	}
	return fmt.Sprintf(`tutti %s
commit:      %s
go:          %s %s/%s
transports:  %s
pmix:        %s
kernels:     %s on this CPU
mpi preload: %s
`, config.Version(), commitOf(info.Main, settings), info.GoVersion, settings["GOOS"], settings["GOARCH"],
		transportsOf(strings.Split(settings["-tags"], ",")), pmix, kernel.Level(), preload)
}

// commitOf falls back on the module's version, which is all that `go install` records: a tag, or a name that ends in the commit.
func commitOf(module debug.Module, settings map[string]string) string {
	switch commit := settings["vcs.revision"]; {
	case settings["vcs.modified"] == "true":
		return commit + " with changes"
	case commit != "":
		return commit
	case strings.HasPrefix(module.Version, "v"):
		return module.Version
	}
	return "unknown; build in a git checkout, with -buildvcs"
}

func transportsOf(tags []string) string {
	built, absent := []string{"shm", "tcp"}, []string(nil)
	for _, f := range builtin.Fabrics {
		if slices.Contains(tags, "tutti_"+f.Name) {
			built = append(built, f.Name)
		} else {
			absent = append(absent, f.Name)
		}
	}
	if absent != nil {
		built = append(built, "(built without "+strings.Join(absent, ", ")+")")
	}
	return strings.Join(built, " ")
}
