package openstack

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// inMemory answers without a network, so that a pause can take no time.
type inMemory http.HandlerFunc

func (serve inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	serve(reply, r)
	return reply.Result(), nil
}

func ask(t *testing.T, account Account, timeout time.Duration, serve inMemory) error {
	t.Helper()
	c, err := newClient(account, timeout)
	if err != nil {
		t.Fatal(err)
	}
	c.http.Transport = serve
	_, err = c.do(t.Context(), http.MethodGet, "http://127.0.0.1:1", nil, new(any))
	return err
}

func TestARequestIsRetriedForItsTimeout(t *testing.T) {
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusTooManyRequests} {
		for _, timeout := range []time.Duration{30 * time.Second, time.Hour} {
			for outage, recovers := range map[time.Duration]bool{timeout - 3*time.Second: true, 2 * timeout: false} {
				synctest.Test(t, func(t *testing.T) {
					start := time.Now()
					err := ask(t, Account{}, timeout, func(w http.ResponseWriter, _ *http.Request) {
						if time.Since(start) < outage {
							w.WriteHeader(status)
						}
						_, _ = w.Write([]byte("{}"))
					})
					if recovers != (err == nil) || time.Since(start) > timeout || err != nil && !strings.Contains(err.Error(), http.StatusText(status)) {
						t.Errorf("%d for %s of %s: after %s, %v", status, outage, timeout, time.Since(start), err)
					}
				})
			}
		}
	}
}

type refusing struct{ dials *int }

func (r refusing) RoundTrip(*http.Request) (*http.Response, error) {
	*r.dials++
	return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
}

func TestOnlyACloudThatHasAnsweredIsDialledForTheWholeTimeout(t *testing.T) {
	for _, answered := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			c, dials := &client{http: &http.Client{}, slots: make(chan struct{}, 1), timeout: time.Minute}, 0
			if answered {
				c.http.Transport = inMemory(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) })
				_, _ = c.do(t.Context(), http.MethodGet, "http://127.0.0.1:1", nil, new(any))
			}
			c.http.Transport = refusing{&dials}
			if _, err := c.do(t.Context(), http.MethodGet, "http://127.0.0.1:1", nil, new(any)); err == nil || (dials > maxDials) != answered {
				t.Errorf("answered: %t; %d dials, %v", answered, dials, err)
			}
		})
	}
}

func TestAPasswordThatIsEchoedAsJSONIsMasked(t *testing.T) {
	const password = `marker&"é`
	err := ask(t, Account{Password: password}, time.Minute, func(w http.ResponseWriter, _ *http.Request) {
		sent, _ := json.Marshal(password)
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]string{"message": "got " + string(sent)}})
	})
	if err == nil || !strings.Contains(err.Error(), `got "********"`) {
		t.Error(err)
	}
}
