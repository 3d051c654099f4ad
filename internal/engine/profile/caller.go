package profile

import (
	"runtime"
	"strings"
	"sync"
)

// Callers finds where a Go program has called package tutti. The zero value is ready, and any goroutine may use it.
type Callers struct {
	mu     sync.Mutex
	places map[[10]uintptr]*Place
}

const module = "github.com/tutti/tutti"

// Find returns the first place on the stack that is outside package tutti and the engine, or nil.
func (c *Callers) Find() *Place {
	var stack [10]uintptr
	n := runtime.Callers(2, stack[:])
	c.mu.Lock()
	defer c.mu.Unlock()
	place, known := c.places[stack]
	if known {
		return place
	}
	frames := runtime.CallersFrames(append([]uintptr(nil), stack[:n]...))
	for more := true; more && place == nil; {
		var f runtime.Frame
		if f, more = frames.Next(); !strings.HasPrefix(f.Function, module+".") && !strings.HasPrefix(f.Function, module+"/internal/") {
			place = &Place{Function: f.Function, File: f.File, Line: f.Line}
		}
	}
	if c.places == nil {
		c.places = map[[10]uintptr]*Place{}
	}
	c.places[stack] = place
	return place
}
