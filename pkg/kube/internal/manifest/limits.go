package manifest

import (
	"bytes"
	"fmt"
)

// The API server takes 3 MiB an object, and real schemas nest about 60 deep.
const (
	maxFileSize  = 64 << 20
	maxDepth     = 500
	maxDocuments = 100_000
	maxEntries   = 2_000_000 // lines, and likewise values: each takes some 200 bytes to parse
	maxAliased   = 500_000   // values that aliases stand for in all files; 64 bytes of text count as one
)

var (
	errAliasBomb = fmt.Errorf("aliases expand to more than %d values", maxAliased)
	errTooDeep   = fmt.Errorf("nested more than %d levels deep, or an alias inside its own anchor", maxDepth)
)

// checkEntries refuses what would take gigabytes to parse, without parsing it.
func checkEntries(name string, text []byte) error {
	if bytes.Count(text, []byte("\n")) > maxEntries || len(text) > maxEntries && valueMarks(text) > maxEntries {
		return fmt.Errorf("%s: more than the limit of %d lines or values; split it into several files", name, maxEntries)
	}
	return nil
}

// valueMarks counts the punctuation that YAML needs before each value, even where it is only text.
func valueMarks(text []byte) (n int) {
	for i := 0; i < len(text)-1 && n <= maxEntries; i++ {
		switch text[i] {
		case ',', '[', '{':
			n++
		case '-', '?', ':':
			if next := text[i+1]; next <= ' ' || next > '~' { // YAML has line breaks beyond ASCII
				n++
			}
		}
	}
	return n
}
