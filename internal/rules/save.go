package rules

import (
	"fmt"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/textfile"
)

// Load reads and parses a file.
func Load(path string) ([]coll.Rule, error) {
	text, err := Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Save writes a file so that, whenever the process ends, it has either its old text or the new one.
func Save(path, text string) error { return save(path, text, textfile.Write) }

// Supersede is [Save], but keeps the old text in path~.
func Supersede(path, text string) error { return save(path, text, textfile.Supersede) }

func save(path, text string, write func(string, []byte) error) error {
	if len(text) > largestFile {
		return fmt.Errorf("%s would be over %d MiB, which no rules file may be; use fewer rules", path, largestFile>>20)
	}
	return write(path, []byte(text))
}
