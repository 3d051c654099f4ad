package native

// #include "native.h"
import "C"

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"sync"
)

// A Library is loaded when it is first used, and for good.
type Library struct {
	Package string // Debian's
	// Load returns why it failed, or "", and whether the process had the library already.
	Load func() (failure string, shared bool)
	// Variables returns those that turn off the library's cache of registrations, and its hooks into the process.
	Variables func() map[string]string

	once    sync.Once
	failure string
	shared  bool
}

// using guards the environment and the saved signal handlers.
var using sync.Mutex

// Use runs a function that sets the library up, with further variables where the site has not set them. Afterwards the
// environment and the signal handlers are as they were: some libraries take over SIGSEGV, which Go needs.
func (l *Library) Use(defaults map[string]string, setUp func() error) error {
	using.Lock()
	defer using.Unlock()
	runtime.LockOSThread() // for dlerror and errno
	defer runtime.UnlockOSThread()
	for name, value := range defaults {
		if _, given := os.LookupEnv(name); !given {
			defer set(name, value)()
		}
	}
	for name, value := range l.Variables() {
		defer set(name, value)()
	}
	C.native_save_signals()
	defer C.native_restore_signals()

	if l.once.Do(func() { l.failure, l.shared = l.Load() }); l.failure != "" {
		return fmt.Errorf("%s; install it (Debian's %s), or add its directory to LD_LIBRARY_PATH", l.failure, l.Package)
	}
	return setUp()
}

// BulkFrom returns the usual least size of bulk, unless somebody else has set the library up. Its cache of
// registrations may then be on, so it must see no memory but the packets'.
func (l *Library) BulkFrom(usual int) int {
	if l.shared {
		return math.MaxInt
	}
	return usual
}

// set can fail only for a malformed name.
func set(name, value string) (undo func()) {
	old, given := os.LookupEnv(name)
	_ = os.Setenv(name, value)
	if given {
		return func() { _ = os.Setenv(name, old) }
	}
	return func() { _ = os.Unsetenv(name) }
}
