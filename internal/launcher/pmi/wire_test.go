package pmi

import (
	"bufio"
	"maps"
	"strings"
	"testing"
)

func read(d *dialect, text string) (message, error) {
	return d.read(bufio.NewReaderSize(strings.NewReader(text), longest))
}

func TestRepliesAsServersWriteThem(t *testing.T) {
	for _, c := range []struct {
		dialect *dialect
		text    string
		want    message
		fails   bool
	}{
		{&version1, "cmd=get_result rc=0 msg=success value=a=b \n", message{"cmd": "get_result", "rc": "0", "msg": "success", "value": "a=b"}, false},
		{&version1, "cmd=barrier_out\n", message{"cmd": "barrier_out"}, false},
		{&version1, "cmd=put_result rc=-1 msg=duplicate_key\n", message{"cmd": "put_result", "rc": "-1", "msg": "duplicate_key"}, true},
		{&version2, "    23cmd=x;errmsg=a;;b;rc=1;", message{"cmd": "x", "errmsg": "a;b", "rc": "1"}, true},
		{&version2, version2.frame("cmd=x;rc=0;found=FALSE;"), message{"cmd": "x", "rc": "0", "found": "FALSE"}, true},
	} {
		if got, err := read(c.dialect, c.text); err != nil || !maps.Equal(got, c.want) || (got.failure() != nil) != c.fails {
			t.Errorf("%q: got %v, %v", c.text, got, err)
		}
	}
}

func FuzzReplies(f *testing.F) {
	for _, seed := range []string{"cmd=a b=c\n", "6     cmd=a;", "-1    ", "999999", "HTTP/1.1 400\r\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, d := range []*dialect{&version1, &version2} {
			if m, err := read(d, text); (err == nil) != (m["cmd"] != "") {
				t.Errorf("got %v, %v", m, err)
			}
		}
	})
}
