package converge

import (
	"cmp"
	"errors"
)

// Problem is one reason why a plan cannot be made.
type Problem struct {
	Key string // the option that it is about, such as "size" or "rules[2].port"; "" for the whole
	Err error
}

// Problems are all the reasons that a plan has found. As an error, they are the first.
type Problems []Problem

func (p Problems) Error() string { return p[0].Err.Error() }

func (p Problems) Unwrap() error { return p[0].Err }

// Add adds what err holds, unless it is nil. The keys that it has already are taken to be below key.
func (p *Problems) Add(key string, err error) {
	for _, problem := range ProblemsIn(err) {
		if key != "" && problem.Key != "" {
			problem.Key = key + "." + problem.Key
		}
		*p = append(*p, Problem{cmp.Or(problem.Key, key), problem.Err})
	}
}

// Err returns nil if there is no problem.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

// About returns err as a problem with one option, and nil for nil.
func About(key string, err error) error {
	var problems Problems
	problems.Add(key, err)
	return problems.Err()
}

// ProblemsIn lists what an error of a plan holds.
func ProblemsIn(err error) Problems {
	if problems, ok := errors.AsType[Problems](err); ok || err == nil {
		return problems
	}
	return Problems{{Err: err}}
}
