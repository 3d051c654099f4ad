//go:build !cgo

package pmix

import "errors"

var errNoCgo = errors.New("this program was built without cgo, which PMIx needs; build it with CGO_ENABLED=1 go build")

// Load fails.
func Load() (version string, err error) { return "", errNoCgo }

// Connect fails, and so the methods are never called.
func Connect() (*Client, error) { return nil, errNoCgo }

func (*Client) Put(_, _ string) error           { return errNoCgo }
func (*Client) Fence() error                    { return errNoCgo }
func (*Client) Get(int, string) (string, error) { return "", errNoCgo }
func (*Client) Announce(string) error           { return errNoCgo }
func (*Client) Announced(int, string) bool      { return false }
func (*Client) Abort()                          {}
func (*Client) Finalize()                       {}
