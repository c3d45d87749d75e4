package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hstage/hstage/internal/console"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/check"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
)

// depth is how much a command needs to know beyond the file.
type depth int

const (
	fileOnly  depth = iota
	toRender        // the project, and the cluster's version if the file leaves one open
	toInstall       // everything
)

// autoscalerFacts are a check's facts, with what it took to get them.
type autoscalerFacts struct {
	check.Facts
	client       *api.Client
	hetznerToken string
}

// gather reads all that it can. What it cannot is among the facts' errors, so that one run reports everything.
func (a *app) gather(ctx context.Context, flags autoscalerFlags, needs depth) (*autoscalerFacts, error) {
	file, problems := a.loadAutoscaler(ctx, flags)
	if file == nil {
		return nil, problems
	}
	facts := &autoscalerFacts{Facts: check.Facts{File: file, Offline: needs == fileOnly}}
	var tokenErr, registriesErr, filesErr, projectErr, clusterErr error
	facts.Token, tokenErr = console.Await(ctx, file.Token)
	facts.Registries, registriesErr = console.Await(ctx, file.Registries)
	facts.Files, filesErr = console.Await(ctx, file.NodeFiles)

	var reading sync.WaitGroup
	if needs >= toRender {
		reading.Go(func() { projectErr = facts.readProject(ctx, flags, file.Hetzner.Image) })
	}
	versionsGiven := file.Autoscaler.Version != "" && file.K3s.Version+file.K3s.Channel != ""
	if needs == toInstall || needs == toRender && !versionsGiven {
		clusterErr = facts.readCluster(ctx, a, file.Autoscaler, needs)
	}
	reading.Wait()
	if ctx.Err() != nil {
		return nil, errors.New("interrupted; nothing was changed")
	}
	facts.Errors = []error{problems, tokenErr, registriesErr, filesErr, projectErr, clusterErr}
	return facts, nil
}

func (f *autoscalerFacts) readProject(ctx context.Context, flags autoscalerFlags, images spec.Image) error {
	client, err := flags.hetzner(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	f.hetznerToken = client.Token()
	switch f.Project, err = observe.ReadProject(ctx, client, images); {
	case hcloud.IsError(err, hcloud.ErrorCodeUnauthorized):
		return fmt.Errorf("reading the Hetzner project: %w; check the token in HCLOUD_TOKEN or in the hcloud CLI's context", err)
	case err != nil:
		return fmt.Errorf("reading the Hetzner project: %w; make sure that its API can be reached, and try again", err)
	}
	return nil
}

func (f *autoscalerFacts) readCluster(ctx context.Context, a *app, settings spec.Autoscaler, needs depth) error {
	client, typed, err := a.connectTyped(ctx)
	if err != nil {
		return err
	}
	f.client = client
	err = api.Retry(ctx, func() (err error) {
		if f.ClusterVersion, err = observe.ClusterVersion(ctx, typed); err == nil && needs == toInstall {
			f.Cluster, err = observe.ReadCluster(ctx, typed, settings)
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
