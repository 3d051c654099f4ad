package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// A checkpoint is all the state of the computation. It does not depend on the number of ranks.
type checkpoint struct{ Step, Sum int }

// load returns the start if there is no file. It takes only what save could have written, since any other file would
// give a wrong sum and then be overwritten.
func load(path string) (c checkpoint, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err != nil {
		return c, err
	}
	if json.Unmarshal(text, &c) != nil || !bytes.Equal(bytes.TrimSpace(text), c.text()) || c.Step < 0 || c.Step > steps {
		return c, fmt.Errorf("%s is damaged, or is not a checkpoint; remove it to start afresh, or name another file", path)
	}
	return c, nil
}

func (c checkpoint) text() []byte { return fmt.Appendf(nil, `{"Step":%d,"Sum":%d}`, c.Step, c.Sum) }

// save leaves the old checkpoint whole if the rank dies meanwhile, or its host does.
func (c checkpoint) save(path string) error {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(c.text())
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
