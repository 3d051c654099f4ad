package bench

import (
	"os"
	"time"

	"github.com/tutti/tutti/internal/config"
)

// A Report is what was measured, where and how. As JSON it is the file that `tutti bench` saves and reads.
type Report struct {
	Version  int               `json:"version"` // of the format
	Date     time.Time         `json:"date,omitzero"`
	Machine  Machine           `json:"machine,omitzero"`
	Hosts    []string          `json:"hosts,omitempty"`    // that had ranks
	Settings map[string]string `json:"settings,omitempty"` // from the environment and the site's file
	Setups   map[string]string `json:"setups,omitempty"`   // for each name, what it was and how it was started
	Warm     bool              `json:"warm,omitempty"`
	Alloc    bool              `json:"alloc,omitempty"`
	Skew     time.Duration     `json:"skew_ns,omitempty"`
	Results  []Result          `json:"results"`
}

// Machine describes the computer on which a report was made.
type Machine struct {
	Host    string `json:"host"`
	CPU     string `json:"cpu"`
	CPUs    int    `json:"cpus"`
	System  string `json:"system"`
	Kernels string `json:"kernels"` // the instruction set of Tutti's reductions and copies
	Tutti   string `json:"tutti"`   // its version
}

// NewReport returns a report without results, for measurements made here and now under cfg.
func NewReport(cfg Config) *Report {
	var settings map[string]string
	if loaded, err := config.Load(os.Environ(), nil); err == nil { // or else no rank starts with them
		settings = loaded.Chosen
	}
	return &Report{
		Version: config.ResultsVersion, Date: time.Now().UTC().Truncate(time.Second), Machine: thisMachine(), Settings: settings,
		Warm: cfg.warm(), Alloc: cfg.Alloc, Skew: cfg.Skew,
	}
}
