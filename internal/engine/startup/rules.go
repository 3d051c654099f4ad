package startup

import (
	"context"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/rules"
)

// A rulesFile is rank 0's rules file as it travels: its path, a zero byte and its text; or a zero byte and why it could
// not be read; or nothing, if there is none.
type rulesFile string

func readRulesFile(settings *config.Config) rulesFile {
	if settings.Rules == "" {
		return ""
	}
	text, err := rules.Read(settings.Rules)
	if err != nil {
		return rulesFile("\x00" + err.Error())
	}
	return rulesFile(settings.Rules + "\x00" + text)
}

// book puts the file's rules behind those of TUTTI_ALGORITHM.
func (r rulesFile) book(forced *rules.Book) (*rules.Book, error) {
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
func (s *starter) followFirstRank(ctx context.Context, world *engine.Comm) error {
	var own rulesFile
	if s.Rank == 0 {
		own = readRulesFile(s.Settings)
	}
	shared, err := share(ctx, world, []byte(own))
	if err != nil {
		return err
	}
	book, err := rulesFile(shared).book(s.book)
	if err == nil {
		world.Follow(book)
	}
	return err
}
