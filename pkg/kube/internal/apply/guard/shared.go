package guard

import (
	"errors"
	"fmt"
)

// ErrShared is in the reason for keeping an object that someone else's manifests have too.
var ErrShared = errors.New("has it too")

// Shared refuses to delete an object that has another user. err is that of looking for one.
func Shared(user string, err error) error {
	switch {
	case err != nil:
		return unknown(err, "another set needs it")
	case user != "":
		return fmt.Errorf("%s %w", user, ErrShared)
	default:
		return nil
	}
}
