// Package gather reads what the autoscaler's commands need: the file, the Hetzner project and the cluster.
package gather

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"github.com/hstage/hstage/pkg/console"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/check"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/scaffold"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/pkg/parallel"
)

// Sources open each of them, as the user's flags direct.
type Sources struct {
	File    func(context.Context) (*spec.File, error)
	Hetzner func(context.Context) (*hetzner.Client, error)
	Cluster func(context.Context) (*api.Client, kubernetes.Interface, error)

	Known *hetzner.Project // what has been read of the project already; it may be nil
}

// Opened returns the Sources of what is open already. What a Depth does not need may be nil.
func Opened(file *spec.File, project *hetzner.Client, cluster *api.Client, typed kubernetes.Interface) Sources {
	return Sources{
		File:    func(context.Context) (*spec.File, error) { return file, nil },
		Hetzner: func(context.Context) (*hetzner.Client, error) { return project, nil },
		Cluster: func(context.Context) (*api.Client, kubernetes.Interface, error) { return cluster, typed, nil },
	}
}

// Depth is how much a command needs to know beyond the file.
type Depth int

// The depths.
const (
	FileOnly  Depth = iota
	NoCluster       // the project. The cluster may not exist yet, and so neither its k3s token
	ToRender        // the project, and the cluster's version and address families if the file leaves one open
	ToJoin          // the cluster, and not the project
	ToInstall       // everything
)

// Facts are a check's facts, with what it took to get them.
type Facts struct {
	check.Facts
	Client       *api.Client
	HetznerToken string // the user's

	InstalledBy      string // for a stage's file: the stage whose autoscaler the cluster has, if any
	NoToken          error  // among Errors: there is no k3s token
	TokenIsInstalled bool   // the user gave no k3s token, so Token is the installed one
	// The networks that the token in the cluster's Secret can list, or why it cannot. It is tried only if
	// it is not the user's.
	SecretNetworks []*hcloud.Network
	SecretErr      error
}

// Read reads all that it can. What it cannot is among the facts' errors, so that one run reports everything.
func Read(ctx context.Context, sources Sources, needs Depth) (*Facts, error) {
	file, problems := sources.File(ctx)
	if file == nil {
		return nil, problems
	}
	facts := &Facts{Facts: check.Facts{File: file, Offline: needs == FileOnly}}
	var tokenErr, registriesErr, filesErr, projectErr, clusterErr error
	facts.Token, tokenErr = console.Await(ctx, file.Token)
	facts.Registries, registriesErr = console.Await(ctx, file.Registries)
	facts.Files, filesErr = console.Await(ctx, file.NodeFiles)

	reading, _ := parallel.NewGroup(ctx)
	if needs >= NoCluster && needs != ToJoin {
		reading.Go(func() error {
			projectErr = facts.readProject(ctx, sources, file)
			return nil
		})
	}
	versionsGiven := file.Autoscaler.Version != "" && file.K3s.Version+file.K3s.Channel != ""
	if needs >= ToJoin || needs == ToRender && !versionsGiven {
		clusterErr = facts.readCluster(ctx, sources, file.Autoscaler, needs)
	} else if needs == ToRender && len(file.K3s.IPFamilies) == 0 {
		err := facts.readCluster(ctx, sources, file.Autoscaler, needs)
		facts.IPFamiliesErr = cmp.Or(err, facts.IPFamiliesErr)
	}
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	noToken := errors.Is(tokenErr, spec.ErrNoToken) || errors.Is(tokenErr, fs.ErrNotExist)
	if noToken && needs == NoCluster {
		tokenErr = nil
	}
	if facts.Cluster != nil {
		facts.trySecretToken(ctx)
		if installed := facts.Cluster.Installed; installed != nil && noToken {
			if tokens := installed.Config.Tokens(); len(tokens) == 1 {
				facts.Token, facts.TokenIsInstalled, tokenErr = tokens[0], true, nil
			}
		}
	}
	if noToken {
		facts.NoToken = tokenErr
	}
	if ctx.Err() != nil {
		return nil, errors.New("interrupted; nothing was changed")
	}
	facts.Errors = []error{problems, tokenErr, registriesErr, filesErr, projectErr, clusterErr}
	return facts, nil
}

func (f *Facts) readProject(ctx context.Context, sources Sources, file *spec.File) error {
	client, err := sources.Hetzner(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	f.HetznerToken = client.Token()
	switch f.Project, err = observe.ReadProject(ctx, cmp.Or(sources.Known, hetzner.NewProject(client)), file); {
	case hcloud.IsError(err, hcloud.ErrorCodeUnauthorized):
		return fmt.Errorf("reading the Hetzner project: %w; check the token in HCLOUD_TOKEN or in the hcloud CLI's context", err)
	case err != nil:
		return fmt.Errorf("reading the Hetzner project: %w; make sure that its API can be reached, and try again", err)
	}
	return nil
}

// SecretToken returns the Hetzner token in the cluster's Secret, or "".
func (f *Facts) SecretToken() string {
	if f.Cluster == nil || f.Cluster.TokenSecret == nil {
		return ""
	}
	return string(f.Cluster.TokenSecret.Data[f.File.Autoscaler.TokenSecret.Key])
}

func (f *Facts) trySecretToken(ctx context.Context) {
	token := strings.TrimSpace(f.SecretToken())
	if token == "" || token == f.HetznerToken || f.Project == nil {
		return
	}
	client, err := hetzner.New(hetzner.Options{Token: token})
	if err != nil { // the endpoint has worked for the user's token
		f.SecretErr = hetzner.Refuse(hcloud.ErrorCodeUnauthorized, "it has characters that no token has")
		return
	}
	defer client.Close()
	f.SecretErr = hetzner.NewProject(client).Read(ctx, func(v *hetzner.View) {
		f.SecretNetworks = append([]*hcloud.Network{}, hetzner.Networks.All(v, nil)...)
	})
}

func (f *Facts) readCluster(ctx context.Context, sources Sources, settings spec.Autoscaler, needs Depth) error {
	client, typed, err := sources.Cluster(ctx)
	if err != nil {
		return err
	}
	f.Client = client
	err = api.Retry(ctx, func() (err error) {
		if f.ClusterVersion, err = observe.ClusterVersion(ctx, typed); err == nil && needs >= ToJoin {
			if f.Cluster, err = observe.ReadCluster(ctx, typed, settings); err == nil && f.File != nil && f.File.Stage() != nil {
				f.InstalledBy, err = observe.StageOf(ctx, typed, settings.Namespace)
			}
		} else if err == nil {
			f.IPFamilies, f.IPFamiliesErr = observe.ReadIPFamilies(ctx, typed)
		}
		return err
	})
	switch {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("reading the cluster: %w; run this as a user who administers the namespace %s", err, settings.Namespace)
	case err != nil:
		return fmt.Errorf("reading the cluster: %w; check the kubeconfig and its context", err)
	}
	return nil
}

// ForScaffold reads what it can for a new file, and returns why it could not read the rest.
func ForScaffold(ctx context.Context, sources Sources, settings spec.Autoscaler) (scaffold.Sources, []error) {
	var facts Facts
	errs := []error{facts.readProject(ctx, sources, nil), facts.readCluster(ctx, sources, settings, ToInstall)}
	found := scaffold.Sources{ClusterVersion: facts.ClusterVersion}
	if facts.Project != nil {
		found.Project = *facts.Project
	}
	if facts.Cluster != nil {
		found.Cluster = *facts.Cluster
	}
	if facts.Client != nil {
		if server, err := url.Parse(facts.Client.Config.Host); err == nil {
			found.APIHost = server.Hostname()
		}
	}
	return found, slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}
