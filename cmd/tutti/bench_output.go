package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/bench"
	"github.com/tutti/tutti/cmd/tutti/internal/compare/chart"
	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
	"github.com/tutti/tutti/internal/textfile"
)

type reportWriter func(io.Writer, *bench.Report) error

var (
	benchFormats = map[string]reportWriter{
		"table": results.WriteText, "csv": results.WriteCSV, "json": results.WriteJSON, "markdown": results.WriteMarkdown,
		"txt": results.WriteText, "md": results.WriteMarkdown, // as -o spells them
	}
	benchExtensions = map[string]reportWriter{
		".txt": results.WriteText, ".csv": results.WriteCSV, ".json": results.WriteJSON, ".md": results.WriteMarkdown,
		".html": chart.WriteHTML, ".svg": chart.WriteSVG, ".png": chart.WritePNG,
	}
)

// benchOutput is where a report goes.
type benchOutput struct {
	format string
	files  []string
}

func (o *benchOutput) declare(flags *pflag.FlagSet) {
	flags.StringVar(&o.format, "format", "table", "`FORMAT` of the output: table, csv, json or markdown")
	flags.StringArrayVarP(&o.files, "output", "o", nil, "also write `FILE`: .json, .csv, .md, .txt, .html, .svg or .png; may be repeated")
}

func writerFor(path string) reportWriter { return benchExtensions[strings.ToLower(filepath.Ext(path))] }

// check finds before a long run what would stop it from being saved.
func (o *benchOutput) check() error {
	if benchFormats[o.format] == nil {
		return fmt.Errorf("unknown format %q; use table, csv, json or markdown", o.format)
	}
	for _, path := range o.files {
		if writerFor(path) == nil {
			return fmt.Errorf("cannot tell what to write to %s; end its name in .json, .csv, .md, .txt, .html, .svg or .png", path)
		}
		if err := checkWritable(path); err != nil {
			return err
		}
	}
	return nil
}

func checkWritable(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("cannot write %s, which is a directory; name a file", path)
	}
	if err := unix.Access(filepath.Dir(path), unix.W_OK); err != nil {
		return fmt.Errorf("cannot write %s: %w; choose another directory", path, err)
	}
	return nil
}

func (o *benchOutput) write(stdout io.Writer, report *bench.Report) (err error) {
	for _, path := range o.files {
		// In memory first, so that a report that cannot be drawn leaves an older file alone.
		var content bytes.Buffer
		if failure := writerFor(path)(&content, report); failure != nil {
			err = errors.Join(err, fmt.Errorf("cannot write %s: %w", path, failure))
		} else {
			err = errors.Join(err, textfile.Supersede(path, content.Bytes()))
		}
	}
	return errors.Join(err, benchFormats[o.format](stdout, report))
}
