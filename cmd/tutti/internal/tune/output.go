package tune

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/rules"
)

// An output is the file that a search writes.
type output struct {
	path  string
	old   string // its text at the start
	saved bool
}

// openOutput returns the rules that the file has already. It refuses a file that has anything else.
func openOutput(path string) (out *output, filed []coll.Rule, err error) {
	out = &output{path: path}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = unix.Access(filepath.Dir(path), unix.W_OK)
	case err == nil && !info.Mode().IsRegular():
		err = errors.New("it is not a plain file")
	case err == nil:
		err = unix.Access(path, unix.W_OK)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot write %s: %w; choose another path", path, err)
	}
	if info == nil {
		return out, nil, nil
	}
	if out.old, err = rules.Read(path); err == nil && strings.TrimSpace(out.old) != "" {
		filed, err = rules.Parse(path, out.old)
	}
	if err == nil {
		_, err = rules.New(filed)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w\nTuning adds to the rules in its output; mend that file, or choose another", err)
	}
	return out, filed, nil
}

// save first sets the old text aside, since the new one lacks its comments.
func (o *output) save(text string) error {
	if !o.saved && o.old != "" {
		if err := rules.Save(o.path+"~", o.old); err != nil {
			return err
		}
	}
	err := rules.Save(o.path, text)
	o.saved = o.saved || err == nil
	return err
}
