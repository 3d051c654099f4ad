package config

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
)

func into[T any](field func(*Settings) *T, read func(string) (T, error)) parser {
	return func(s *Settings, text string) (value any, err error) {
		*field(s), err = read(text)
		return *field(s), err
	}
}

func verbatim(text string) (string, error) { return text, nil }

func words(text string) ([]string, error) {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == ',' || r == ' ' }), nil
}

// socketAddress also takes the name of an abstract Unix socket, which is how `tutti run` connects hosts.
func socketAddress(text string) (string, error) {
	_, port, _ := net.SplitHostPort(text) // if that fails, so does the port
	if n, err := strconv.ParseUint(port, 10, 16); (err != nil || n == 0) && !strings.HasPrefix(text, "@") {
		return "", fmt.Errorf("%q is not a host and a port, such as cn1:29400 or [fd00::1]:29400", text)
	}
	return text, nil
}

func number(least int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least {
			return 0, fmt.Errorf("%q is not a whole number of at least %d", text, least)
		}
		return n, nil
	}
}

func upTo(most int) func(string) (int, error) {
	return func(text string) (int, error) {
		digits, base := strings.ToLower(text), 10
		if hex, ok := strings.CutPrefix(digits, "0x"); ok { // as switches' manuals give a traffic class
			digits, base = hex, 16
		}
		n, err := strconv.ParseInt(digits, base, 0)
		if err != nil || n < 0 || int(n) > most {
			return 0, fmt.Errorf("%q is not a whole number from 0 to %d", text, most)
		}
		return int(n), nil
	}
}

func size(least, most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := ParseSize(text)
		if err == nil && (n < least || n > most) {
			err = fmt.Errorf("%s is not between %s and %s", FormatSize(n), FormatSize(least), FormatSize(most))
		}
		return n, err
	}
}

func duration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil {
		d, err = time.ParseDuration(text + "s")
	}
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a length of time, such as 90s or 5m", text)
	}
	return d, nil
}

func boolean(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "1", "true", "yes", "on":
		return true, nil
	case "0", "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither 1 nor 0", text)
}

func oneOf(words ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		word := strings.ToLower(text)
		if !slices.Contains(words, word) {
			return "", fmt.Errorf("%q is not one of %s", text, strings.Join(words, ", "))
		}
		return word, nil
	}
}

func listOf(words ...string) func(string) ([]string, error) {
	return func(text string) (list []string, err error) {
		list = strings.Split(text, ",")
		for i, item := range list {
			if list[i], err = oneOf(words...)(strings.TrimSpace(item)); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
}

// partition drops the membership bit. Keys are written in hexadecimal, even without 0x, as in the name ib1.00a0.
func partition(text string) (uint16, error) {
	key, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "0x"), 16, 16)
	if key &= 0x7fff; err != nil || key == 0 {
		return 0, fmt.Errorf("%q is not a P_Key, which is from 0x0001 to 0x7fff, with or without the bit 0x8000", text)
	}
	return uint16(key), nil
}
