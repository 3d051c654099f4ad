package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/cmd/tutti/internal/compare/chart"
	"github.com/tutti/tutti/cmd/tutti/internal/links"
	"github.com/tutti/tutti/internal/textfile"
)

func heatMapWriter(path string) func(io.Writer, []chart.HeatMap) error {
	return chart.HeatMapWriters[strings.ToLower(filepath.Ext(path))]
}

// timeLinks does one rank's part in `tutti doctor --links`.
func (d *doctorCommand) timeLinks(cmd *cobra.Command) (err error) {
	world, err := tutti.Init(cmd.Context())
	if err != nil {
		return failed(err)
	}
	report, err := links.Run(cmd.Context(), world)
	if err = cmp.Or(err, world.Close()); err != nil {
		return failed(fmt.Errorf("%w; without --links, tutti doctor checks each path", err))
	}
	if report == nil {
		return nil
	}
	if d.heatMap != "" {
		var image bytes.Buffer
		if err = heatMapWriter(d.heatMap)(&image, report.HeatMaps()); err == nil {
			err = textfile.Supersede(d.heatMap, image.Bytes())
		}
	}
	return d.conclude(cmd, report, err)
}
