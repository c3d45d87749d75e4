package openstack

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// statusError is a reply that is no success.
type statusError struct {
	code     int
	message  string
	location string
}

func (e *statusError) Error() string {
	if e.isRedirect() {
		return fmt.Sprintf("status %d, a redirect that credentials do not follow; check the URL", e.code)
	}
	return e.reason()
}

func (e *statusError) reason() string {
	if e.message == "" {
		return fmt.Sprintf("status %d %s", e.code, http.StatusText(e.code))
	}
	return fmt.Sprintf("%s (status %d)", strings.TrimSuffix(e.message, "."), e.code)
}

func (e *statusError) isRedirect() bool { return e.code < http.StatusBadRequest }

// isRefusal tells Keystone's own no from a wrong URL or a passing fault.
func (e *statusError) isRefusal() bool {
	return e.code == http.StatusUnauthorized || !e.isRedirect() && e.message != "" && isFinal(e)
}

// isNotFound is true only of the service's own 404, which is proof; a proxy's is not.
func isNotFound(err error) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && status.code == http.StatusNotFound && status.message != ""
}

// errorText finds the message of a JSON error, which each service puts under another key.
func errorText(reply []byte) string {
	var fields map[string]any
	if json.Unmarshal(reply, &fields) != nil {
		return ""
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if inner, ok := fields[key].(map[string]any); ok {
			if message, ok := inner["message"].(string); ok {
				return message
			}
		}
	}
	return ""
}
