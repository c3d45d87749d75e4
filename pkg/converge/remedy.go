package converge

import "errors"

// A Remedy is what a user can set to get past an error or a warning. Each front end words it as its own
// option or flag.
type Remedy string

// For returns cause with the remedy attached. Its text is still that of the cause alone.
func (r Remedy) For(cause error) error { return remedied{cause, r} }

type remedied struct {
	error
	remedy Remedy
}

func (r remedied) Unwrap() error { return r.error }

// In reports whether err has this remedy.
func (r Remedy) In(err error) bool {
	found, ok := errors.AsType[remedied](err)
	return ok && found.remedy == r
}

// Explain returns the text of err, followed by the front end's words for its remedy.
func Explain(err error, words map[Remedy]string) string {
	if r, ok := errors.AsType[remedied](err); ok && words[r.remedy] != "" {
		return err.Error() + "; " + words[r.remedy]
	}
	return err.Error()
}
