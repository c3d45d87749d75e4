package hetzner

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// Failure is a refusal in Hetzner's terms. As an error it is one that our own check has forestalled.
type Failure struct {
	Code    hcloud.ErrorCode `json:"code"`
	Message string           `json:"message"`
	Details any              `json:"details"`
}

func (f *Failure) Error() string { return f.Message }

// Refuse returns an error with the code that Hetzner would have given.
func Refuse(code hcloud.ErrorCode, format string, args ...any) error {
	return &Failure{Code: code, Message: fmt.Sprintf(format, args...)}
}

// FailureOf returns the code, message and details of a refusal or a failed action, else nil.
func FailureOf(err error) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	if action, ok := errors.AsType[hcloud.ActionError](err); ok {
		return &Failure{Code: hcloud.ErrorCode(action.Code), Message: action.Message}
	}
	refusal, ok := errors.AsType[hcloud.Error](err)
	if !ok {
		return nil
	}
	failure := &Failure{Code: refusal.Code, Message: refusal.Message}
	if resp := refusal.Response(); resp != nil && resp.Header.Get(detailsHeader) != "" {
		failure.Details = json.RawMessage(resp.Header.Get(detailsHeader))
	}
	return failure
}

// hcloud-go keeps the details of two codes only, but it keeps the reply's headers.
const (
	codeHeader    = "X-Hstage-Error-Code"
	detailsHeader = "X-Hstage-Error-Details"
)

// cleanRefusal takes the token out of an error reply. The code is "" if the reply is not Hetzner's.
func (t *transport) cleanRefusal(resp *http.Response, body []byte) (string, []byte) {
	var reply struct {
		Error struct {
			Code    string          `json:"code"`
			Message string          `json:"message"`
			Details json.RawMessage `json:"details,omitempty"`
		} `json:"error"`
	}
	if json.Unmarshal(body, &reply) != nil {
		return "", nil
	}
	refusal := &reply.Error
	refusal.Message = scrub(refusal.Message, t.token)
	refusal.Details = json.RawMessage(scrub(string(refusal.Details), t.token))
	if !json.Valid(refusal.Details) {
		refusal.Details = nil
	}
	resp.Header.Set(codeHeader, refusal.Code)
	resp.Header.Set(detailsHeader, string(refusal.Details))
	resp.Header.Set("Content-Type", "application/json")
	body, err := json.Marshal(reply)
	if err != nil {
		return "", nil
	}
	return refusal.Code, body
}

// Shorter pieces of a token would match ordinary words.
const minSecretPiece = 8

// scrub masks the token and every piece of it: Hetzner's rate limit message can quote its first half.
func scrub(text, token string) string {
	piece := min(minSecretPiece, len(token))
	var clean strings.Builder
	for i := 0; i < len(text); {
		n := 0
		for i+n < len(text) && strings.Contains(token, text[i:i+n+1]) {
			n++
		}
		if n >= piece {
			clean.WriteString("********")
			i += n
		} else {
			clean.WriteByte(text[i])
			i++
		}
	}
	return clean.String()
}
