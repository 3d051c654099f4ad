package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/rules"
)

// A ruling is rank 0's rules file as it travels: its path, a zero byte and its text; or a zero byte and why it could
// not be read; or nothing, if there is none.
type ruling string

func readRuling(settings *config.Config) ruling {
	if settings.Rules == "" {
		return ""
	}
	text, err := rules.Read(settings.Rules)
	if err != nil {
		return ruling("\x00" + err.Error())
	}
	return ruling(settings.Rules + "\x00" + text)
}

// book puts the file's rules behind those of TUTTI_ALGORITHM.
func (r ruling) book(forced *rules.Book) (*rules.Book, error) {
	path, text, given := strings.Cut(string(r), "\x00")
	switch {
	case !given:
		return forced, nil
	case path == "":
		return nil, fault.Argument("TUTTI_RULES: %s", text)
	}
	filed, err := rules.Parse(path, text)
	if err != nil {
		return nil, err
	}
	return rules.New(slices.Concat(forced.Rules, filed))
}

// followFirstRank has the world follow rank 0's rules file. Other ranks do not read theirs, so they cannot disagree.
func (c *Comm) followFirstRank(ctx context.Context) error {
	var own ruling
	if c.rank == 0 {
		own = readRuling(c.process.cfg.Settings)
	}
	shared, err := c.share(ctx, []byte(own))
	if err != nil {
		return err
	}
	book, err := ruling(shared).book(c.book)
	if err == nil {
		c.follow(book)
	}
	return err
}
