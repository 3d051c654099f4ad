package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti/cmd/tutti/internal/tune/ompirules"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/rules"
)

func newRules() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rules",
		Short: "Print the rules that choose algorithms, or convert them from and to Open MPI's",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newRulesShow(),
		newConversion("import", "Convert Open MPI's coll_tuned dynamic rules to Tutti's", importRules, exportRules),
		newConversion("export", "Convert Tutti's rules to Open MPI's coll_tuned dynamic rules", exportRules, importRules))
	return cmd
}

type rulesShow struct {
	op, size     string
	ranks, nodes int
	ordered      bool
}

func newRulesShow() *cobra.Command {
	var s rulesShow
	cmd := &cobra.Command{
		Use:   "show [flags] [FILE]",
		Short: "Print the rules in force, or say what runs for one call and why",
		Long: `Print the rules of TUTTI_ALGORITHM, of FILE or else TUTTI_RULES, and the
defaults, in the order in which they are tried. With --op and -n, say what
each layer chooses for one call, and by which rule.`,
		Example: `  tutti rules show cluster.rules
  tutti rules show --op allreduce --size 1M -n 64 --nodes 8`,
		Args: cobra.MaximumNArgs(1),
		RunE: s.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&s.op, "op", "", "show only one `COLLECTIVE`")
	flags.IntVarP(&s.ranks, "ranks", "n", 0, "explain a call among `N` ranks")
	flags.IntVar(&s.nodes, "nodes", 1, "which are spread over `K` nodes")
	flags.StringVar(&s.size, "size", "8", "its `SIZE` in bytes, as in tutti bench: of one block, where there are several")
	flags.BoolVar(&s.ordered, "ordered", false, "its operation is not commutative")
	return cmd
}

func (s *rulesShow) run(cmd *cobra.Command, args []string) error {
	kinds := rules.Kinds()
	if s.op != "" {
		kind, err := rules.ParseKind(s.op)
		if err != nil {
			return fmt.Errorf("--op: %w", err)
		}
		kinds = []coll.Kind{kind}
	}
	book, err := rulesInForce(args...)
	if err != nil {
		return failed(err)
	}
	if given := cmd.Flags().Changed; !given("ranks") && !given("nodes") && !given("size") && !s.ordered {
		return book.Show(cmd.OutOrStdout(), kinds)
	}
	size, err := config.ParseSize(s.size)
	switch {
	case err != nil:
		return fmt.Errorf("--size: %w", err)
	case s.op == "" || s.ranks < 1:
		return errors.New("a call needs its collective and its ranks, as in --op allreduce -n 8")
	case s.nodes < 1 || s.nodes > s.ranks:
		return fmt.Errorf("%d ranks cannot be on %d nodes; give --nodes from 1 to %[1]d", s.ranks, s.nodes)
	case size > plan.Unlimited/2/s.ranks:
		return errors.New("no job has the memory for this call; give a smaller --size or -n")
	}
	call := rules.Call(kinds[0], s.ranks, size)
	call.Ordered = s.ordered && call.Kind.Reduces()
	return book.Explain(cmd.OutOrStdout(), call, s.nodes)
}

// rulesInForce returns those of a job that is started here. A file stands in for TUTTI_RULES.
func rulesInForce(file ...string) (*rules.Book, error) {
	settings, err := config.Load(os.Environ(), nil)
	if err != nil {
		return nil, err
	}
	return rules.InForce(settings.Algorithms, cmp.Or(append(file, settings.Rules)...))
}

// A converter returns a file's rules in the other format, and notes on what has no counterpart.
type converter func(path string) (text string, notes []string, _ error)

func newConversion(name, short string, convert, reverse converter) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name + " [-o FILE] FILE",
		Short: short,
		Long:  short + ".\nWhat has no counterpart is listed on standard error.",
		Args:  cobra.ExactArgs(1),
	}
	output := cmd.Flags().StringP("output", "o", "", "write `FILE`, and not standard output; the rules that it has stay in FILE~")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkPlainName(*output); err != nil {
			return err
		}
		text, notes, err := convert(args[0])
		for _, note := range notes {
			cmd.PrintErrln("tutti: warning:", note)
		}
		switch {
		case err != nil:
		case *output == "":
			_, err = io.WriteString(cmd.OutOrStdout(), text)
		default:
			if err = checkReplaceable(*output, args[0], reverse); err == nil {
				err = rules.Supersede(*output, text)
			}
		}
		return failed(err)
	}
	return cmd
}

// checkPlainName refuses a name that promises a format which rules do not have.
func checkPlainName(path string) error {
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".txt" && writerFor(path) != nil ||
		slices.Contains([]string{".yaml", ".yml", ".toml", ".xml", ".sh"}, extension) {
		return fmt.Errorf("these rules are not %s, as the name %s would say; end it in .rules or .conf", extension, path)
	}
	return nil
}

// checkReplaceable refuses an output that holds anything but rules of the format to be written, which reverse reads.
func checkReplaceable(output, input string, reverse converter) error {
	if info, err := os.Stat(output); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil // there is nothing to lose
	}
	source, _ := os.Stat(input)
	for _, path := range []string{output, output + "~"} {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, source) {
			return fmt.Errorf("writing %s would replace the input, %s; choose another output", output, input)
		}
	}
	if _, _, err := reverse(output); err != nil {
		return fmt.Errorf("%s holds something other than rules of the format to be written; remove it, or choose another output", output)
	}
	return nil
}

func importRules(path string) (text string, notes []string, err error) {
	if text, err = rules.Read(path); err != nil {
		return "", nil, err
	}
	list, notes, err := ompirules.Import(path, text)
	return rules.Format(list, "Imported from Open MPI's rules. They choose among algorithms between nodes."), notes, err
}

func exportRules(path string) (text string, notes []string, _ error) {
	list, err := rules.Load(path)
	if err != nil {
		return "", nil, err
	}
	book, err := rules.New(list)
	if err != nil {
		return "", nil, err
	}
	if text, notes = ompirules.Export(book); text == "" {
		return "", notes, fmt.Errorf("%s has no rule that Open MPI could use; tutti tune --library times Open MPI's own algorithms", path)
	}
	return text, notes, nil
}
