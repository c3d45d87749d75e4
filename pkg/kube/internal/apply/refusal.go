package apply

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/secret"
)

// misfit reports whether server-side apply could not read the manifest by the kind's schema.
func misfit(err error) bool {
	return err != nil && strings.Contains(err.Error(), "failed to create typed patch object")
}

// duplicateKeys reports a list that server-side apply refuses and other writes accept.
func duplicateKeys(err error) bool {
	return misfit(err) && strings.Contains(err.Error(), "duplicate entries for key")
}

// taken reports a refusal for want of a quota, a port or an address, which the object itself may hold.
func taken(err error) bool {
	return err != nil && (overQuota(err) || strings.Contains(err.Error(), "already allocated"))
}

// mergeRefused reports whether another kind of write may succeed where server-side apply has not.
func mergeRefused(err error) bool { return apierrors.IsInvalid(err) || duplicateKeys(err) }

var (
	immutableWords = regexp.MustCompile(`immutable|are forbidden|may not (be )?change|cannot change|[Cc]annot be (changed|modified)`)
	deniedWords    = regexp.MustCompile(`denied (the )?request`)
)

func saysImmutable(err error) bool { return immutableWords.MatchString(err.Error()) }

// deniedByPolicy reports a refusal by a webhook or an admission policy.
func deniedByPolicy(err error) bool { return deniedWords.MatchString(err.Error()) }

func causes(err error) []metav1.StatusCause {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		return status.ErrStatus.Details.Causes
	}
	return nil
}

// invalidFields returns the fields that a refusal names, each once.
func invalidFields(err error) []string {
	var named []string
	for _, cause := range causes(err) {
		if cause.Field != "" && cause.Field != "<nil>" && !slices.Contains(named, cause.Field) {
			named = append(named, cause.Field)
		}
	}
	return named
}

// rewordings put the server's complaints about a manifest's shape into plain words, without the value.
var rewordings = []struct {
	pattern *regexp.Regexp
	words   string
}{
	{regexp.MustCompile(`failed to create typed patch object \([^)]*\): (errors:\s*)?`), ""},
	{regexp.MustCompile(`(?m)\.(\S+): field not declared in schema`), "unknown field $1"},
	{regexp.MustCompile(`(?m)\.(\S+): expected string, got .*$`), "$1 must be text, so put it in quotes"},
	{regexp.MustCompile(`(?m)\.(\S+): expected numeric \(int or float\), got .*$`), "$1 must be a number"},
	{regexp.MustCompile(`(?m)\.(\S+): expected (\w+), got .*$`), "$1 must be a $2"},
	{regexp.MustCompile(`(?s)(Invalid value): ("?[{&\[]|\w+\.\w+\{).{120,}[}\]]"?: `), "$1: "}, // a dump of the whole value
}

var lineBreak = regexp.MustCompile(`\s*\n\s*`)

const maxMessage = 1000

// explain words an error for one line of a report, without the values of the Secrets among objects.
func explain(err error, objects ...*api.Object) string {
	message := err.Error()
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsInvalid(err) {
		if _, reason, found := strings.Cut(status.Error(), " is invalid: "); found { // the report names the object
			message = strings.Replace(message, status.Error(), reason, 1)
		}
	}
	if failed, ok := errors.AsType[*url.Error](err); ok { // the report names the object, so its URL adds nothing
		reason := failed.Err.Error()
		if failed.Timeout() {
			reason = "the API server did not answer in time"
		}
		message = strings.Replace(message, failed.Error(), reason, 1)
	}
	if at := deniedWords.FindStringIndex(message); at != nil { // what follows is anyone's text
		message = message[:at[1]] + secret.StrictScrubber(objects...).Replace(message[at[1]:])
	}
	message = secret.Scrubber(objects...).Replace(message)
	for _, rewording := range rewordings {
		message = rewording.pattern.ReplaceAllString(message, rewording.words)
	}
	lines := lineBreak.Split(strings.TrimSpace(message), -1)
	if misfit(err) {
		slices.Sort(lines) // the server lists them in any order
	}
	if message = strings.Join(lines, "; "); len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + " ..."
	}
	if (api.Transient(err) || apierrors.IsTooManyRequests(err)) && !strings.Contains(message, "run again") {
		message += "; run again to finish"
	}
	return message
}
