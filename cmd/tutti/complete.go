package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/launch"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/rules"
)

// offerValues tells shells the words that flags and arguments take, in cmd and the commands below it.
func offerValues(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if words := valuesOf(cmd, flag.Name); words != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, offer(words)) // the flag exists, and has none yet
		}
	})
	switch cmd.Name() {
	case "bench":
		cmd.ValidArgsFunction = offer(just(append(bench.Everything().Ops, "all", "p2p", "nonblocking", "persistent", "neighbors")...))
	case "tune":
		cmd.ValidArgsFunction = offer(collectives)
	}
	for _, below := range cmd.Commands() {
		offerValues(below)
	}
}

func valuesOf(cmd *cobra.Command, flag string) func() []string {
	if flag == "format" && cmd.Flags().Lookup("output") != nil { // it has a benchOutput
		return just("table", "csv", "json", "markdown")
	}
	return map[string]func() []string{
		"format":     just("table", "json"),
		"bind":       just(string(launch.BindCores), string(launch.BindNone)),
		"method":     just(string(bench.Gated), string(bench.Barrier), string(bench.Loop), string(bench.OSU)),
		"overlap":    just(string(bench.Busy), string(bench.Poll), string(bench.Sleep)),
		"types":      just(bench.Everything().Types...),
		"reductions": just(bench.Everything().Reductions...),
		"op":         collectives,
		"algorithm":  func() []string { return rules.Algorithms(rules.Kinds()...) },
	}[flag]
}

func just(words ...string) func() []string { return func() []string { return words } }

func collectives() (names []string) {
	for kind := range plan.Kinds {
		names = append(names, kind.String())
	}
	return names
}

// offer completes the last word of a list such as "int8,fl" or "allreduce=ri".
func offer(words func() []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndexAny(typed, ",=")+1]
		for _, word := range words() {
			if strings.HasPrefix(earlier+word, typed) {
				offers = append(offers, earlier+word)
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}
