package api

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/hstage/hstage/pkg/retry"
)

const (
	// maxFaults bounds the tries that end in a broken connection or a server fault: about three seconds.
	maxFaults = 6
	// maxTimeouts is lower, as each has already taken a request's whole time.
	maxTimeouts = 2
	// shedPatience is how long a server that sheds load may slow one request down.
	shedPatience = 5 * time.Minute
	// webhookPatience lets a webhook be asked again, unless it takes long to fail.
	webhookPatience = 3 * time.Second
)

var errTruncated = errors.New("the API server's reply was cut short")

// Retry calls send until it succeeds or fails for good. send must be safe to repeat.
func Retry(ctx context.Context, send func() error) error {
	return try(ctx, true, send)
}

func try(ctx context.Context, repeatable bool, send func() error) error {
	faults, timeouts, start := 0, 0, time.Now()
	for backoff := retry.New(100*time.Millisecond, 5*time.Second); ; {
		err := send()
		switch {
		case err == nil:
			return nil
		case apierrors.IsTooManyRequests(err) && time.Since(start) < shedPatience: // nothing happened
		case webhookDown(err) && time.Since(start) < webhookPatience: // likewise
			faults++
		case ctx.Err() != nil || !repeatable || !Transient(err):
			return err
		case utilnet.IsTimeout(err):
			timeouts++
		default:
			faults++
		}
		if faults >= maxFaults || timeouts >= maxTimeouts {
			return err
		}
		wait := backoff.Next()
		if seconds, ok := apierrors.SuggestsClientDelay(err); ok {
			wait = max(wait, min(time.Duration(seconds)*time.Second, 10*time.Second))
		}
		if err := retry.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func webhookDown(err error) bool {
	return apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook")
}

type uncertainError struct{ error }

func (e uncertainError) Unwrap() error { return e.error }

// Uncertain reports whether a write that failed with err may have been made all the same.
func Uncertain(err error) bool {
	_, uncertain := errors.AsType[uncertainError](err)
	return uncertain
}

// mayHaveActed reports whether one try of a write may have reached the server, and no answer came back.
func mayHaveActed(err error) bool {
	return !retry.NeverConnected(err) && (Transient(err) || errors.Is(err, context.Canceled))
}

// Transient reports whether err may pass by itself. A write that met one may have happened.
func Transient(err error) bool {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		// A manifest that does not fit the schema, and a webhook's trouble, come as 500 too.
		message := status.ErrStatus.Message
		refusal := strings.Contains(message, "failed to create typed") || strings.Contains(message, "webhook")
		return status.ErrStatus.Code >= http.StatusInternalServerError && !refusal
	}
	if retry.Untrusted(err) || errors.Is(err, errRedirect) {
		return false
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return !strings.Contains(failed.Error(), "getting credentials") // do not run a login helper again
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, errTruncated) || errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsHTTP2ConnectionLost(err) ||
		strings.Contains(err.Error(), "stream error")
}

// Poll calls done, quickly at first, until it returns true or an error. It returns false if patience
// runs out first. No request is cut off for that, so the caller knows the last state.
func Poll(ctx context.Context, patience time.Duration, done func() (bool, error)) (bool, error) {
	for backoff := retry.New(15*time.Millisecond, time.Second); ; {
		if ok, err := done(); ok || err != nil {
			return ok, err
		}
		if !backoff.Pause(ctx, patience) {
			return false, ctx.Err()
		}
	}
}
