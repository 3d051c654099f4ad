package pmi

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A message is a command or a reply: fields by name, one of them "cmd".
type message map[string]string

// A dialect is one version of the protocol. Commands are formats, so their arguments must need no escaping.
type dialect struct {
	frame func(command string) string
	read  func(*bufio.Reader) (message, error)

	// Put and get take the job's id first.
	put, fence, get, publish, lookUp, finalize, abort string

	fenceReply string
}

var version1 = dialect{
	frame: func(command string) string { return command + "\n" }, read: readLine,
	put:      "cmd=put kvsname=%s key=%s value=%s",
	fence:    "cmd=barrier_in",
	get:      "cmd=get kvsname=%s key=%s",
	publish:  "cmd=publish_name service=%s port=here",
	lookUp:   "cmd=lookup_name service=%s",
	finalize: "cmd=finalize",
	abort:    "cmd=abort exitcode=1",

	fenceReply: "barrier_out",
}

var version2 = dialect{
	frame: func(command string) string { return fmt.Sprintf("%-*d%s", lengthDigits, len(command), command) }, read: readFrame,
	put:      "cmd=kvs-put;key=%[2]s;value=%[3]s;",
	fence:    "cmd=kvs-fence;",
	get:      "cmd=kvs-get;jobid=%s;srcid=-1;key=%s;",
	publish:  "cmd=name-publish;name=%s;port=here;infokeycount=0;",
	lookUp:   "cmd=name-lookup;name=%s;infokeycount=0;",
	finalize: "cmd=finalize;",
	abort:    "cmd=abort;isworld=TRUE;msg=tutti;",

	fenceReply: "kvs-fence-response",
}

const (
	lengthDigits = 6
	longest      = 64 << 10 // of a reply that is believed
)

var errGarbled = errors.New("the reply is not PMI")

// readLine reads a message of version 1: a line of name=value, with spaces between.
func readLine(r *bufio.Reader) (message, error) {
	line, err := r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		err = errGarbled
	}
	if err != nil {
		return nil, err
	}
	return messageOf(strings.Fields(string(line)))
}

// readFrame reads a message of version 2: its length, and then name=value; for each field, in which ;; stands for ;.
func readFrame(r *bufio.Reader) (message, error) {
	head := make([]byte, lengthDigits)
	if _, err := io.ReadFull(r, head); err != nil {
		return nil, err
	}
	length, err := strconv.Atoi(strings.TrimSpace(string(head)))
	if err != nil || length < 0 || length > longest {
		return nil, errGarbled
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(r, body); err != nil {
		return nil, err
	}
	var fields []string
	var field []byte
	for i := 0; i < len(body); i++ {
		if escaped := body[i] == ';' && i+1 < len(body) && body[i+1] == ';'; escaped {
			i++
		} else if body[i] == ';' {
			fields, field = append(fields, string(field)), nil
			continue
		}
		field = append(field, body[i])
	}
	return messageOf(fields)
}

func messageOf(fields []string) (message, error) {
	m := message{}
	for _, field := range fields {
		name, value, _ := strings.Cut(field, "=")
		m[name] = value
	}
	if m["cmd"] == "" {
		return nil, errGarbled
	}
	return m, nil
}

// failure returns the error that a reply reports, if any.
func (m message) failure() error {
	if rc, given := m["rc"]; given && rc != "0" || m["found"] == "FALSE" {
		return fmt.Errorf("the launcher answered %s with rc=%s %s%s", m["cmd"], m["rc"], m["msg"], m["errmsg"])
	}
	return nil
}
