package sim

import (
	"cmp"
	"fmt"
	"net/http"
)

// apiError is a refusal as Hetzner words it.
type apiError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Details any    `json:"details"`

	status int
	reason string // what Details say, for seeding errors
}

func (e *apiError) Error() string {
	return fmt.Sprintf("%s (%s)", cmp.Or(e.reason, e.Message), e.Code)
}

// statuses holds the codes whose status is not 422.
var statuses = map[string]int{
	"json_error":                  http.StatusBadRequest,
	"unauthorized":                http.StatusUnauthorized,
	"token_readonly":              http.StatusUnauthorized,
	"forbidden":                   http.StatusForbidden,
	"maintenance":                 http.StatusForbidden,
	"resource_limit_exceeded":     http.StatusForbidden,
	"not_found":                   http.StatusNotFound,
	"firewall_resource_not_found": http.StatusNotFound,
	"method_not_allowed":          http.StatusMethodNotAllowed,
	"conflict":                    http.StatusConflict,
	"uniqueness_error":            http.StatusConflict,
	"deprecated_api_endpoint":     http.StatusGone,
	"resource_unavailable":        http.StatusPreconditionFailed,
	"primary_ip_version_mismatch": http.StatusPreconditionFailed,
	"source_port_already_used":    http.StatusPreconditionFailed,
	"locked":                      http.StatusLocked,
	"protected":                   http.StatusLocked,
	"rate_limit_exceeded":         http.StatusTooManyRequests,
	"server_error":                http.StatusInternalServerError,
	"bad_gateway":                 http.StatusBadGateway,
	"unavailable":                 http.StatusServiceUnavailable,
	"timeout":                     http.StatusGatewayTimeout,
}

func refuse(code, format string, args ...any) *apiError {
	return &apiError{Code: code, Message: fmt.Sprintf(format, args...), status: cmp.Or(statuses[code], http.StatusUnprocessableEntity)}
}

func invalid(field, format string, args ...any) *apiError {
	reason := fmt.Sprintf(format, args...)
	err := refuse("invalid_input", "invalid input in field '%s'", field)
	err.Details = object{"fields": []object{{"name": field, "messages": []string{reason}}}}
	err.reason = field + ": " + reason
	return err
}

func missing(field string) *apiError { return invalid(field, "is required") }

func overLimit(limit, message string) *apiError {
	err := refuse("resource_limit_exceeded", "%s", message)
	err.Details = object{"limits": []object{{"name": limit}}}
	return err
}

// rateLimited quotes half of the token, as Hetzner does, so that tests catch a client that passes it on.
func rateLimited(limit int, token string) *apiError {
	return refuse("rate_limit_exceeded", "limit of %d requests per hour for %s reached", limit, token[:min(32, len(token))])
}
