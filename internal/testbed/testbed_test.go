package testbed

import (
	"errors"
	"fmt"
	"testing"
)

// A witness records how a test would have ended.
type witness struct {
	testing.TB
	end string
}

func (w *witness) Fatalf(format string, args ...any) { w.end = "fail: " + fmt.Sprintf(format, args...) }
func (w *witness) Skipf(format string, args ...any)  { w.end = "skip: " + fmt.Sprintf(format, args...) }

func TestMissingBedSkipsExceptInCI(t *testing.T) {
	missing := errors.New("not on PATH")
	for _, c := range []struct {
		ci   string
		err  error
		want string
	}{
		{"", missing, "skip: needs sshd: not on PATH"},
		{"true", missing, "fail: CI must provide sshd: not on PATH"},
		{"true", nil, ""},
	} {
		t.Setenv("CI", c.ci)
		w := &witness{TB: t}
		if Need(w, "sshd", c.err); w.end != c.want {
			t.Errorf("with CI=%s and error %v: got %q, want %q", c.ci, c.err, w.end, c.want)
		}
	}
}
