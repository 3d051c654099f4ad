package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti/cmd/tutti/internal/report"
	"github.com/tutti/tutti/internal/textfile"
)

var profileFormats = map[string]func(*report.Report, io.Writer) error{"table": (*report.Report).WriteText, "json": (*report.Report).WriteJSON}

type profileCommand struct{ format, page string }

func newProfile() *cobra.Command {
	var p profileCommand
	cmd := &cobra.Command{
		Use:   "profile [flags] FILE [FILE]",
		Short: "Show where a job spent its time, or compare two runs",
		Long: `Show the profile that a job wrote under TUTTI_PROFILE=FILE: its time in each kind
of call, its costliest collectives, the ranks that others waited for, and what
Tutti would save at most. Given two files, show what the second run saved.`,
		Example: `  TUTTI_PROFILE=before.json TUTTI_SERVE=none mpirun -n 4 tutti mpi ./app
  TUTTI_PROFILE=after.json mpirun -n 4 tutti mpi ./app
  tutti profile before.json after.json -o saved.html`,
		RunE: p.run,
	}
	cmd.Flags().StringVar(&p.format, "format", "table", "`FORMAT` of the output: table or json")
	cmd.Flags().StringVarP(&p.page, "output", "o", "", "also write a page with plots to `OUT.html`")
	_ = cmd.RegisterFlagCompletionFunc("format", offer(just("table", "json"))) // or offerValues would offer those of bench
	return cmd
}

func (p *profileCommand) run(cmd *cobra.Command, paths []string) error {
	switch {
	case len(paths) < 1 || len(paths) > 2:
		return errors.New("name one profile, or two to compare, as in: tutti profile before.json after.json")
	case profileFormats[p.format] == nil:
		return fmt.Errorf("unknown format %q; use table or json", p.format)
	}
	if err := p.checkPage(paths); err != nil {
		return err
	}
	r, err := report.Load(paths...)
	if err != nil {
		return err
	}
	return failed(errors.Join(p.writePage(r), profileFormats[p.format](r, cmd.OutOrStdout())))
}

func (p *profileCommand) checkPage(inputs []string) error {
	if p.page == "" {
		return nil
	}
	for _, input := range inputs {
		if isSameFile(input, p.page) || isSameFile(input, p.page+"~") { // which is where an older page goes
			return fmt.Errorf("-o %s would overwrite the profile %s; choose another output", p.page, input)
		}
	}
	if ext := strings.ToLower(filepath.Ext(p.page)); ext != ".html" && ext != ".htm" {
		return fmt.Errorf("-o writes a web page, so end %s in .html; for JSON, use --format json", p.page)
	}
	return nil
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func (p *profileCommand) writePage(r *report.Report) error {
	if p.page == "" {
		return nil
	}
	var page bytes.Buffer
	if err := r.WriteHTML(&page); err != nil {
		return err
	}
	return textfile.Supersede(p.page, page.Bytes())
}
