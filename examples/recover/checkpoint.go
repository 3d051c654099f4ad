package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
)

// A checkpoint is all the state of the computation. It does not depend on the number of ranks.
type checkpoint struct{ Step, Sum int }

// load returns the start if there is no file.
func load(path string) (c checkpoint, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &c)
	}
	return c, err
}

// save leaves the old checkpoint whole if the rank dies meanwhile.
func (c checkpoint) save(path string) error {
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
