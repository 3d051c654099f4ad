package launch

import (
	"context"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// inBackground reports whether f is this process's terminal, and another job has the keyboard. Job control does not
// reach into the keeper's session, so nothing else would keep rank 0 from taking what is typed to the shell.
func inBackground(f *os.File) bool {
	foreground, err := unix.IoctlGetUint32(int(f.Fd()), unix.TIOCGPGRP)
	return err == nil && int(foreground) != unix.Getpgrp()
}

// An input is the launcher's stdin, on its way to another host. It reads as ended once ctx has. It waits while the job
// is in the background, where reading the terminal would stop the launcher.
type input struct {
	ctx  context.Context
	file *os.File
}

func (in input) Read(p []byte) (int, error) {
	const nap = 100 * time.Millisecond
	for fd := int32(in.file.Fd()); in.ctx.Err() == nil; {
		if n, _ := unix.Poll([]unix.PollFd{{Fd: fd, Events: unix.POLLIN}}, int(nap.Milliseconds())); n <= 0 {
			continue
		}
		if !inBackground(in.file) {
			return in.file.Read(p)
		}
		time.Sleep(nap)
	}
	return 0, io.EOF
}

func (input) Close() error { return nil }
