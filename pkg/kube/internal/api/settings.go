package api

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Settings are kubectl's choices for every write of a run. The zero value has the defaults.
type Settings struct {
	FieldManager string
	Validation   string                     // metav1.FieldValidationWarn or Ignore; by default strict
	Cascade      metav1.DeletionPropagation // in place of Background
	GracePeriod  *int64
}

// NewSettings reads the values of kubectl's flags. An error starts with the name of the flag.
func NewSettings(fieldManager, validate, cascade string, gracePeriod int64) (Settings, error) {
	s := Settings{FieldManager: fieldManager}
	switch strings.ToLower(validate) {
	case "", "strict", "true":
	case "warn":
		s.Validation = metav1.FieldValidationWarn
	case "ignore", "false":
		s.Validation = metav1.FieldValidationIgnore
	default:
		return s, fmt.Errorf("validate takes strict, warn or ignore, not %q", validate)
	}
	switch strings.ToLower(cascade) {
	case "", "background", "true":
	case "foreground":
		s.Cascade = metav1.DeletePropagationForeground
	case "orphan", "false":
		s.Cascade = metav1.DeletePropagationOrphan
	default:
		return s, fmt.Errorf("cascade takes background, foreground or orphan, not %q", cascade)
	}
	if gracePeriod >= 0 {
		s.GracePeriod = new(max(gracePeriod, 1)) // as in kubectl, where 0 needs --force
	}
	return s, nil
}
