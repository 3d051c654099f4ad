package launcher

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
)

// environment replaces all that any launcher may have set.
func environment(t *testing.T, entries string) *config.Settings {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); regexp.MustCompile(`^(TUTTI|SLURM|PMI|OMPI|MASTER|RANK|WORLD_SIZE)`).MatchString(name) {
			t.Setenv(name, "")
		}
	}
	t.Setenv(joinedVariable, "")
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	for _, entry := range strings.Fields(entries) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	c, err := config.Load(os.Environ(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return &c.Settings
}

const (
	aKey  = " TUTTI_JOB_KEY=0123456789abcdef"
	aStep = " SLURM_JOB_ID=7 SLURM_STEP_ID=2 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=3 SLURM_STEP_NODELIST=cn1"
)

func TestIdentifyFindsThePlace(t *testing.T) {
	for entries, want := range map[string]string{
		"":                                    "0 of 1",
		"RANK=3":                              "0 of 1",
		"PMI_FD=99 PMI_RANK=0 PMI_SIZE=1":     "0 of 1",
		"TUTTI_RANK=2 TUTTI_SIZE=3" + aKey:    "2 of 3",
		"TUTTI_RANK=0 TUTTI_SIZE=1" + aStep:   "0 of 1",
		aStep:                                 "1 of 3",
		aStep + " WORLD_SIZE=3 MASTER_ADDR=x": "1 of 3",
		aStep + " PMIX_NAMESPACE=slurm.pmix.7.0 PMIX_RANK=0 PMI_FD=99 PMI_JOBID=7.0": "1 of 3",
		aStep + " SLURM_STEP_ID=4294967290":                                          "0 of 1",
		"SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=4":                               "0 of 1",
		"RANK=4 WORLD_SIZE=5 MASTER_ADDR=::1 MASTER_PORT=9" + aKey:                   "4 of 5",
	} {
		t.Run(entries, func(t *testing.T) {
			if id, err := Identify(t.Context(), environment(t, entries)); fmt.Sprint(id.Rank, " of ", id.Size) != want || err != nil {
				t.Errorf("got rank %d of %d, %v; want %s", id.Rank, id.Size, err, want)
			}
		})
	}
}

func TestIdentifyExplainsALauncherThatItCannotUse(t *testing.T) {
	for entries, want := range map[string]string{
		"TUTTI_RANK=0":                      "only one of",
		"TUTTI_SIZE=2":                      "only one of",
		"TUTTI_RANK=2 TUTTI_SIZE=2":         "must be below",
		"TUTTI_RANK=0 TUTTI_SIZE=2":         "TUTTI_JOB_KEY must hold",
		"OMPI_COMM_WORLD_SIZE=4":            "OMPI_COMM_WORLD_SIZE=4 comes from a launcher that offers neither",
		"PMI_SIZE=4 PMI_RANK=1":             "PMI_SIZE=4",
		"PMI_SIZE=4 PMI_RANK=1 PMI_FD=9999": "PMI_FD=9999 is not a socket",
		"WORLD_SIZE=2 MASTER_ADDR=x":        `RANK="" must be`,
		"WORLD_SIZE=2 RANK=0":               "needs MASTER_ADDR and MASTER_PORT",
		"WORLD_SIZE=2 RANK=0 MASTER_ADDR=127.0.0.1 MASTER_PORT=9": "TUTTI_JOB_KEY must hold",
		aStep + " SLURM_STEP_NODELIST=cn[":                        "SLURM_STEP_NODELIST",
		aStep + " XDG_CONFIG_HOME=/dev/null":                      "export TUTTI_JOB_KEY=",
	} {
		t.Run(entries, func(t *testing.T) {
			defer connected.Store(false)
			if _, err := Identify(t.Context(), environment(t, entries)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

func TestEveryStepAndEveryRunOfAJobHasItsOwnKey(t *testing.T) {
	for _, given := range []string{"", aKey} {
		settings, keys := environment(t, aStep+given), map[Key]bool{}
		for _, entry := range []string{"SLURM_PROCID=1", "SLURM_PROCID=2", "SLURM_STEP_ID=3", "SLURM_RESTART_COUNT=1", "SLURM_JOB_ID=8"} {
			name, value, _ := strings.Cut(entry, "=")
			t.Setenv(name, value)
			id, err := Identify(t.Context(), settings)
			if keys[id.Key] = true; err != nil {
				t.Fatal(err)
			}
		}
		if len(keys) != 4 {
			t.Errorf("two ranks of one step, and three other steps, have %d keys", len(keys))
		}
	}
}

func TestASecretThatOthersCanReadIsRefused(t *testing.T) {
	settings := environment(t, aStep)
	_, err := Identify(t.Context(), settings)
	if err = errors.Join(err, os.Chmod(os.Getenv("XDG_CONFIG_HOME")+"/tutti/secret", 0o644)); err != nil {
		t.Fatal(err)
	}
	if _, err := Identify(t.Context(), settings); !errors.Is(err, fault.ErrArgument) || !strings.Contains(err.Error(), "others may read") {
		t.Errorf("got %v", err)
	}
}

func TestKeysPrintAlike(t *testing.T) {
	a, b := Identity{Key: joinWith(t, ownVariables, 0, 2, NewSecret()).Key}, Identity{Key: joinWith(t, ownVariables, 0, 2, NewSecret()).Key}
	for _, verb := range []string{"%v", "%+v", "%#v", "%x", "%d"} {
		if x, y := fmt.Sprintf(verb, a), fmt.Sprintf(verb, b); x != y {
			t.Errorf("%s shows the key: %s", verb, x)
		}
	}
}
