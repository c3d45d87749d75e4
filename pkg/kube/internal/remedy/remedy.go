// Package remedy attaches to an error what the user can set to get past it. The command words that as a
// flag, and the module as an option.
package remedy

import (
	"errors"
	"fmt"
	"strings"
)

// Option is something that a user can set.
type Option int

// The options.
const (
	AllowDataLoss Option = iota
	Adopt
	DefaultTable
	ForceConflicts
	Recursive
	RerunFailed
	RestartOnConfig
	Strategy     // Value, for Kind
	TakeOverFrom // Value
	Annotation   // Value, as "name: value"; it is the same for every front end
)

// Setting is an Option with its value.
type Setting struct {
	Option      Option
	Kind, Value string
}

// Spelling writes a Setting as its user types it, or returns "" if that user cannot set it.
type Spelling func(Setting) string

// Remedy is one or more settings, and what they would do together. The zero value is no remedy.
type Remedy struct {
	Settings []Setting
	Effect   string // such as "would recreate it"
}

// Set returns the Remedy of one option that takes no value.
func Set(option Option, effect string) Remedy { return Remedy{[]Setting{{Option: option}}, effect} }

// After returns the message, followed by the remedy if its user can follow that.
func (r Remedy) After(message string, spell Spelling) string {
	var words []string
	for _, setting := range r.Settings {
		word := "the annotation " + setting.Value
		if setting.Option != Annotation {
			word = spell(setting)
		}
		if word == "" {
			return message
		}
		words = append(words, word)
	}
	if len(words) == 0 {
		return message
	}
	return fmt.Sprintf("%s; %s %s", message, strings.Join(words, " with "), r.Effect)
}

// For returns cause with the remedy attached. Its text is still that of the cause alone.
func (r Remedy) For(cause error) error {
	if r.Settings == nil {
		return cause
	}
	return curable{cause, r}
}

type curable struct {
	error
	remedy Remedy
}

func (c curable) Unwrap() error { return c.error }

// Of returns the remedy that is attached to an error.
func Of(err error) Remedy {
	c, _ := errors.AsType[curable](err)
	return c.remedy
}

// Word returns err with its remedy in its text. Each of several joined errors gets its own.
func Word(err error, spell Spelling) error {
	joined, ok := err.(interface{ Unwrap() []error })
	switch {
	case Of(err).Settings == nil:
		return err
	case !ok:
		return errors.New(Of(err).After(err.Error(), spell))
	}
	var worded []error
	for _, one := range joined.Unwrap() {
		worded = append(worded, Word(one, spell))
	}
	return errors.Join(worded...)
}
