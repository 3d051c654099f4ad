package engine

// A Handle is a communicator as users hold it. A type that is defined from it, as tutti.Comm is, has no field or method
// that they could reach. Tutti's own packages go between the two with [Of] and [HandleOf].
type Handle struct{ comm *Comm }

type handle interface{ ~struct{ comm *Comm } }

// Of returns the communicator behind a handle, or nil for none.
func Of[H handle](h *H) *Comm {
	if h == nil {
		return nil
	}
	return Handle(*h).comm
}

// HandleOf returns a communicator's handle, which is the same each time, or nil for none.
func HandleOf[H handle](c *Comm) *H {
	if c == nil {
		return nil
	}
	if c.handle == nil {
		c.handle = new(H(Handle{c}))
	}
	return c.handle.(*H)
}
