package manifest

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const urlTimeout = 2 * time.Minute

// downloadTries take about three seconds, as those of a request to the cluster do.
var downloadTries = wait.Backoff{Steps: 6, Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.2}

// downloader holds the rules for a URL, be it from -f or from a kustomization. It is a transport, as
// that is the only part of kustomize's client that can be replaced.
type downloader struct {
	ctx  context.Context
	next http.RoundTripper
	read func(name string, body io.Reader) ([]byte, error) // gives the body that is passed on
}

func (d downloader) RoundTrip(r *http.Request) (response *http.Response, err error) {
	ctx, cancel := context.WithTimeout(d.ctx, urlTimeout)
	defer cancel()
	r = r.Clone(ctx)
	r.Header.Del("Referer") // it would carry a token in the query to another host
	tries, passing := 0, false
	ended := wait.ExponentialBackoffWithContext(ctx, downloadTries, func(context.Context) (bool, error) {
		tries++
		response, passing, err = d.try(r) //nolint:bodyclose // it is in memory, and the caller's
		return !passing, nil
	})
	switch {
	case tries == 0:
		return nil, ended
	case passing && tries > 1:
		return nil, fmt.Errorf("%w; tried %d times", err, tries)
	}
	return response, err
}

func (d downloader) try(r *http.Request) (_ *http.Response, passing bool, err error) {
	response, err := d.next.RoundTrip(r)
	if err != nil {
		return nil, mayPass(err), err
	}
	defer response.Body.Close()
	var content []byte
	switch status := response.StatusCode; {
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return nil, true, answered(response)
	case status/100 == 3:
		err = checkRedirect(r, response.Header.Get("Location"))
	case status/100 == 2:
		body := &watchedReader{Reader: response.Body}
		if content, err = d.read(withoutCredentials(firstRequest(r).URL.String()), body); body.fault != nil {
			return nil, true, fmt.Errorf("the reply broke off: %w", body.fault)
		}
	}
	if err != nil {
		return nil, false, err
	}
	whole := *response
	whole.Body, whole.ContentLength = io.NopCloser(bytes.NewReader(content)), int64(len(content))
	return &whole, false, nil
}

func answered(response *http.Response) error {
	return fmt.Errorf("the server answered %s", response.Status)
}

func mayPass(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	return !untrusted && !notTLS && (!isLookup || !lookup.IsNotFound)
}

var errDowngrade = errors.New("it redirects from https to plain http, where anyone on the way could change the manifests")

func checkRedirect(r *http.Request, location string) error {
	switch target, err := r.URL.Parse(location); {
	case err != nil: // net/http would quote it, with any token
		return errors.New("it redirects to a URL that is not valid")
	case r.URL.Scheme == "https" && target.Scheme == "http":
		return errDowngrade
	}
	return nil
}

// firstRequest goes back through the redirects, to the URL that the user wrote.
func firstRequest(r *http.Request) *http.Request {
	for r.Response != nil {
		r = r.Response.Request
	}
	return r
}

// watchedReader tells a broken connection from a fault in the content.
type watchedReader struct {
	io.Reader
	fault error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != io.EOF {
		w.fault = err
	}
	return n, err
}
