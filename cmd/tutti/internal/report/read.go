// Package report reads the profiles that jobs write under TUTTI_PROFILE, and sums up one or compares two.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tutti/tutti/internal/engine/profile"
	"github.com/tutti/tutti/internal/textfile"
)

const largestFile = 64 << 20

const recordAgain = "run the job again with TUTTI_PROFILE=FILE"

// Read reads a profile, and refuses one that no job could have written.
func Read(path string) (*profile.Profile, error) {
	text, err := textfile.Read(path, "profile", largestFile)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

func parse(path, text string) (*profile.Profile, error) {
	if err := identify(path, text); err != nil {
		return nil, err
	}
	p := new(profile.Profile)
	if err := decode(path, text, p); err != nil {
		return nil, err
	}
	if err := check(p); err != nil {
		return nil, fmt.Errorf("%s is inconsistent: %w; %s", path, err, recordAgain)
	}
	return p, nil
}

// identify looks at the version before the rest, since another version may mean anything by that.
func identify(path, text string) error {
	foreign := fmt.Errorf("%s is not a profile; give the file that a job wrote under TUTTI_PROFILE=FILE", path)
	if text = strings.TrimRight(text, " \t\n"); text == "" {
		return fmt.Errorf("%s is empty; a job writes its profile as it ends, so let it finish, or %s", path, recordAgain)
	}
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return foreign
	}
	var head struct {
		Version                        any
		Results, Profiles, Collectives json.RawMessage
	}
	if err := decode(path, text, &head); err != nil {
		return err
	}
	switch version, _ := head.Version.(float64); {
	case head.Collectives == nil && head.Results != nil:
		return fmt.Errorf("%s holds a benchmark's results, and is not a profile; read it with tutti bench show", path)
	case head.Collectives == nil && head.Profiles != nil:
		return fmt.Errorf("%s is a summary from tutti profile, and is not a profile; give the file that the job wrote", path)
	case version > profile.Version:
		return fmt.Errorf("%s has version %v of the format, and this program reads up to version %d; use a newer tutti", path, version, profile.Version)
	case version < 1 || head.Collectives == nil:
		return foreign
	}
	return nil
}

func decode(path, text string, into any) error {
	line := func(offset int64) int { return 1 + strings.Count(text[:min(int(offset), len(text))], "\n") }
	err := json.Unmarshal([]byte(text), into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: %w; the profile is cut short or was edited, so copy it anew, or %s", path, line(syntax.Offset), err, recordAgain)
	}
	if kind, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s:%d: %s cannot be %.40s; undo the edit, or %s", path, line(kind.Offset), printable(kind.Field), kind.Value, recordAgain)
	}
	if err != nil {
		return fmt.Errorf("%s: %.200s; undo the edit, or %s", path, printable(err.Error()), recordAgain)
	}
	return nil
}
