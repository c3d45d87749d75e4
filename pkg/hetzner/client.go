// Package hetzner is the Hetzner Cloud client as hstage uses it: credentials, one retry policy,
// paging that loses nothing, and waiting for actions. No error from it holds any part of the token.
package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/version"
)

// WriterPatience is the Patience of a run whose own timeout is for slow creations. An API that is down from the
// start, or a write that keeps failing while its server is off, should be given up long before that.
const WriterPatience = 2 * time.Minute

// Options says whom a Client talks to and how long it keeps trying.
type Options struct {
	Token               string // beats every other source
	TokenEnv, TokenFile string // a variable or a file that holds the token; each beats Context
	Context             string // a context of the hcloud CLI; beats the environment
	Endpoint            string // beats HCLOUD_ENDPOINT

	// UseActiveContext allows the hcloud CLI's active context as the last source of a token.
	UseActiveContext bool

	// Patience is the user's timeout: how long one request is retried after a 5xx or a broken connection.
	// Without it that is 10 s, and a request that hangs gets a second attempt.
	Patience time.Duration
	// BusyPatience is how long one request waits out the rate limit; by default Patience.
	// Once a write has been sent it also holds for reads and for connecting, so that an outage does not
	// leave a change half done.
	BusyPatience time.Duration

	// Dial replaces the network, for tests.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Client is hcloud-go's client under our retry policy. A read is retried after any passing fault.
// A write is sent again only if the API has not seen it; package converge decides about the rest.
type Client struct {
	*hcloud.Client
	// Overlay is nil but in a preview. Set it before the first request.
	Overlay Overlay

	token, endpoint string
	transport       *transport
	actions         watcher
}

// New finds the token and the endpoint. It sends no request.
func New(opts Options) (*Client, error) {
	token, err := findToken(opts)
	if err != nil {
		return nil, err
	}
	endpoint, err := findEndpoint(opts)
	if err != nil {
		return nil, err
	}
	c := &Client{token: token, endpoint: endpoint, transport: newTransport(opts, token, endpoint)}
	c.Client = hcloud.NewClient(
		hcloud.WithToken(token),
		hcloud.WithEndpoint(endpoint),
		hcloud.WithApplication("hstage", strings.TrimPrefix(version.String(), "v")),
		hcloud.WithRetryOpts(hcloud.RetryOpts{MaxRetries: 0}),
		hcloud.WithHTTPClient(&http.Client{Transport: c.transport, CheckRedirect: checkRedirect}),
	)
	return c, nil
}

// Token returns the token in use, for a cache key or a Secret. Never print it.
func (c *Client) Token() string { return c.token }

// Endpoint returns the API's URL, without a final slash.
func (c *Client) Endpoint() string { return c.endpoint }

// Patience returns how long a write that keeps failing is worth trying again.
func (c *Client) Patience() time.Duration { return c.transport.patience }

// Close drops the connections that are kept for reuse.
func (c *Client) Close() { c.transport.next.CloseIdleConnections() }

func findEndpoint(opts Options) (string, error) {
	endpoint := cmp.Or(strings.TrimSpace(opts.Endpoint), strings.TrimSpace(os.Getenv("HCLOUD_ENDPOINT")), hcloud.Endpoint)
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Host == "" || parsed.RawQuery != "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		// The value is not repeated: it may be a token in the wrong place.
		return "", fmt.Errorf("the API endpoint (api_endpoint or HCLOUD_ENDPOINT) must be a URL like %s", hcloud.Endpoint)
	}
	return strings.TrimRight(endpoint, "/"), nil
}

// checkRedirect is stricter than net/http, which sends credentials on to subdomains and other ports,
// and turns a redirected POST into a GET.
func checkRedirect(req *http.Request, via []*http.Request) error {
	first := via[0]
	switch {
	case req.URL.Host != first.URL.Host || req.URL.Scheme != first.URL.Scheme:
		return errors.New("the API redirected to another host, and the token is not sent there; check the endpoint")
	case req.Method != first.Method:
		return fmt.Errorf("the API redirected a %s; check the endpoint", first.Method)
	case len(via) > 5:
		return errors.New("the API redirects in a loop; check the endpoint")
	}
	return nil
}
