//go:build cgo

package main

import (
	"strings"
	"testing"
	"unsafe"
)

// withoutArguments makes an entry point panic. It is generic because a test cannot name C's types.
func withoutArguments[Arguments, Char any, Code ~int32](t *testing.T, entry func(*Arguments, *Char) Code) {
	t.Helper()
	text := make([]byte, 1<<16)
	if code := entry(nil, (*Char)(unsafe.Pointer(&text[0]))); code == 0 || !strings.HasPrefix(string(text), "tutti: internal error") {
		t.Errorf("%T returned %d and %.200q", entry, code, text)
	}
}

func TestNoPanicCrossesTheCAPI(t *testing.T) {
	withoutArguments(t, tuttiSettings)
	withoutArguments(t, tuttiStart)
	withoutArguments(t, tuttiCreate)
	withoutArguments(t, tuttiRun)
	withoutArguments(t, tuttiCount)
	withoutArguments(t, tuttiFree)
}
