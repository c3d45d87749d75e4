// Package refusal tells the API server's refusals apart, and words them for a person. The server gives
// many different causes the same status, so only their text tells.
package refusal

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// ErrMoved means that the object is no longer the one that was planned for.
var ErrMoved = errors.New("someone else keeps changing it")

func says(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

// ByServer reports whether the API server has answered with the error.
func ByServer(err error) bool {
	_, answered := errors.AsType[*apierrors.StatusError](err)
	return answered
}

var rbacWords = regexp.MustCompile(`is forbidden: User ".*" cannot \w+ resource "`)

// ByRBAC reports a refusal for want of a right. Admission, which comes later, uses the same status.
func ByRBAC(err error) bool {
	return apierrors.IsForbidden(err) && rbacWords.MatchString(err.Error()) && !ByPolicy(err)
}

// Schema reports whether server-side apply could not read the manifest by the kind's schema.
func Schema(err error) bool { return says(err, "failed to create typed patch object") }

// DuplicateKeys reports a list that server-side apply refuses and other writes accept.
func DuplicateKeys(err error) bool { return Schema(err) && says(err, "duplicate entries for key") }

// DroppedVersion reports an entry in managedFields at a version that the CRD no longer has.
func DroppedVersion(err error) bool {
	return says(err, "request to convert CR to an invalid group/version")
}

// OfMerge reports whether another kind of write may succeed where server-side apply has not.
func OfMerge(err error) bool {
	return apierrors.IsInvalid(err) || DuplicateKeys(err) || DroppedVersion(err)
}

// QuotaFigures finds what is requested, used and allowed in a quota's refusal.
var QuotaFigures = regexp.MustCompile(`exceeded quota: \S+, requested: (\S+), used: (\S+), limited: (\S+)`)

// OverQuota reports a refusal by a ResourceQuota.
func OverQuota(err error) bool {
	return apierrors.IsForbidden(err) && QuotaFigures.MatchString(err.Error())
}

// ByPodSecurity reports a refusal by the level that the labels of a Namespace set.
func ByPodSecurity(err error) bool {
	return apierrors.IsForbidden(err) && says(err, "violates PodSecurity")
}

// Taken reports a refusal for want of a quota, a port or an address, which the object itself may hold.
func Taken(err error) bool { return OverQuota(err) || says(err, "already allocated") }

// ControllerBehind reports a refusal that one of Kubernetes' controllers is about to end.
func ControllerBehind(err error) bool {
	return apierrors.IsForbidden(err) && (says(err, "status unknown for quota") || says(err, `serviceaccount "default" not found`))
}

// Lacks reports a refusal because the object of that kind and name does not exist.
func Lacks(err error, kind, name string) bool {
	if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return false
	}
	return strings.Contains(strings.ToLower(err.Error()), strings.ToLower(kind)) &&
		(says(err, fmt.Sprintf("%q not found", name)) || says(err, "with name "+name+" was found"))
}

var unreachedWebhook = regexp.MustCompile(`failed calling webhook "([^"]+)"`)

// UnreachedWebhook returns the name of the webhook that the server could not call, or "".
func UnreachedWebhook(err error) string {
	if !apierrors.IsInternalError(err) {
		return ""
	}
	if found := unreachedWebhook.FindStringSubmatch(err.Error()); found != nil {
		return found[1]
	}
	return ""
}

// UnreachedConversion reports that the server could not call the conversion webhook of an object's CRD.
func UnreachedConversion(err error) bool {
	return says(err, "conversion webhook for ") && says(err, "failed: Post ")
}

// CannotExpand reports that a claim's StorageClass does not let it grow.
func CannotExpand(err error) bool {
	return apierrors.IsForbidden(err) && says(err, "must support resize")
}

var (
	immutableWords = regexp.MustCompile(`immutable|are forbidden|may not (be )?change|cannot change|[Cc]annot be (changed|modified)`)
	deniedWords    = regexp.MustCompile(`denied (the )?request`)
)

// Immutable reports whether the refusal says that a field cannot change.
func Immutable(err error) bool { return immutableWords.MatchString(err.Error()) }

// ByPolicy reports a refusal by a webhook or an admission policy.
func ByPolicy(err error) bool { return deniedWords.MatchString(err.Error()) }

// Fields returns the fields that a refusal names, each once.
func Fields(err error) []string {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || status.ErrStatus.Details == nil {
		return nil
	}
	var named []string
	for _, cause := range status.ErrStatus.Details.Causes {
		if cause.Field != "" && cause.Field != "<nil>" && !slices.Contains(named, cause.Field) {
			named = append(named, cause.Field)
		}
	}
	return named
}
