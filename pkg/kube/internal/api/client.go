// Package api is hstage's connection to a Kubernetes API server: discovery, reads and writes of
// untyped objects, under one retry policy. It keeps nothing between runs.
package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/dynamic"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // for kubeconfigs with auth-provider: oidc
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hstage/hstage/pkg/version"
)

// FieldManager is our name in managedFields.
const FieldManager = "hstage"

// requestTimeout outlasts the server's own limit of a minute, so that its answer is the one shown.
const requestTimeout = 70 * time.Second

// WriteGrace lets a write that is under way at Ctrl-C end, so that the report is true.
const WriteGrace = 3 * time.Second

// ErrNoContext is in the error for a context that the kubeconfig lacks.
var ErrNoContext = errors.New("does not exist")

// Client talks to one cluster.
type Client struct {
	// Config is for building typed clients.
	Config *rest.Config
	// Namespace is for objects that name none. If NamespaceGiven, the user typed it, and an object
	// that names another is an error.
	Namespace      string
	NamespaceGiven bool
	// Settings must not change once an object has been read or written.
	Settings Settings

	rest     *rest.RESTClient
	warnings *warnings
	onShed   atomic.Pointer[func()]

	discover sync.Once
	catalog  *Catalog
	err      error
}

// Connect reads the kubeconfig, as kubectl's flags direct. It sends no request.
func Connect(flags *genericclioptions.ConfigFlags) (*Client, error) {
	loader := flags.ToRawKubeConfigLoader()
	if raw, err := loader.RawConfig(); err == nil && *flags.Context != "" && raw.Contexts[*flags.Context] == nil {
		return nil, fmt.Errorf("kubeconfig: context %q %w", *flags.Context, ErrNoContext)
	}
	config, err := flags.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	// With no kubeconfig at all, client-go would try whatever listens on localhost:8080.
	if raw, err := loader.RawConfig(); err == nil && len(raw.Clusters) == 0 && *flags.APIServer == "" && config.Host == clientcmd.ClusterDefaults.Server {
		return nil, errors.New("no cluster is configured; set KUBECONFIG, or give --kubeconfig")
	}
	c := &Client{Config: config, warnings: new(warnings)}
	if c.Namespace, c.NamespaceGiven, err = loader.Namespace(); err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	config.QPS = -1 // concurrency is bounded instead
	config.UserAgent = FieldManager + "/" + version.String()
	config.WarningHandlerWithContext = c.warnings
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return transport{next, &c.onShed} })

	untyped := dynamic.ConfigFor(config)
	untyped.GroupVersion = &schema.GroupVersion{}
	if c.rest, err = rest.RESTClientFor(untyped); err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	return c, nil
}

// OnShed has tell called, perhaps concurrently, whenever the server sheds a request.
func (c *Client) OnShed(tell func()) { c.onShed.Store(&tell) }

// Warnings returns what the server has warned of, each once.
func (c *Client) Warnings() []string {
	c.warnings.mu.Lock()
	defer c.warnings.mu.Unlock()
	return slices.Clone(c.warnings.texts)
}

// Warn adds a warning of our own to those of the server.
func (c *Client) Warn(text string) { c.warnings.add(text) }

type warnings struct {
	mu    sync.Mutex
	texts []string
}

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, code int, _, text string) {
	if code == 299 && text != "" {
		w.add(text)
	}
}

func (w *warnings) add(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Contains(w.texts, text) {
		w.texts = append(w.texts, text)
	}
}
