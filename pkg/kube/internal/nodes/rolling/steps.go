package rolling

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/drain"
	"github.com/hstage/hstage/pkg/kube/internal/nodes/fleet"
	"github.com/hstage/hstage/pkg/resource/server"
)

// step is what all steps have.
type step struct {
	nodes *Nodes
	member
}

func (s step) subject() member { return s.member }

// read returns a Node as it is now, or nil.
func (s step) read(ctx context.Context, node *corev1.Node) (*corev1.Node, error) {
	return observe.Optional(s.nodes.client.CoreV1().Nodes().Get(ctx, node.Name, metav1.GetOptions{}))
}

// setMark writes the mark, or removes a nil one, together with the cordon.
func (s step) setMark(ctx context.Context, m *mark, cordoned bool) error {
	var value any
	if m != nil {
		text, _ := json.Marshal(m) // both are plain data
		value = string(text)
	}
	patch, _ := json.Marshal(map[string]any{
		"metadata": map[string]any{"annotations": map[string]any{markAnnotation: value}}, "spec": map[string]any{"unschedulable": cordoned},
	})
	_, err := observe.Optional(s.nodes.client.CoreV1().Nodes().Patch(ctx, s.node.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: api.FieldManager}))
	return err
}

func result(err error) (converge.Result, error) {
	if err != nil {
		return converge.Unchanged, err
	}
	return converge.Changed, nil
}

type drainStep struct{ step }

func (drainStep) String() string { return "drain" }

func (s drainStep) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	if err := await(ctx, j, func() (string, error) { return s.missingPeer(ctx) }); err != nil {
		return converge.Unchanged, err
	}
	s.nodes.draining.Store(s.node.Name, false)
	if err := await(ctx, j, func() (string, error) { return s.evict(ctx) }); err != nil {
		return converge.Unchanged, err
	}
	s.nodes.draining.Store(s.node.Name, true)
	return converge.Changed, converge.ErrMoved // a drain can take minutes, so the server is planned again
}

// missingPeer names another member that is out of service, unless that is one of the serial that this run works on.
func (s drainStep) missingPeer(ctx context.Context) (string, error) {
	if !s.inService() {
		return "", nil // its stop takes nothing away
	}
	for _, peer := range s.nodes.peers[s.node.Name] {
		if _, busy := s.nodes.draining.Load(peer.node.Name); busy {
			continue
		}
		now, err := s.read(ctx, peer.node)
		if err != nil || now != nil && (!fleet.Ready(now) || !peer.leaves && s.nodes.markOf(now) != nil) {
			return peer.server.Name + " is not Ready", err
		}
	}
	return "", nil
}

func (s drainStep) evict(ctx context.Context) (obstacle string, err error) {
	now, err := s.read(ctx, s.node)
	if now == nil {
		return "", err
	}
	old := s.nodes.markOf(now)
	wanted := mark{Stage: s.nodes.stage, Delete: s.ends, WasCordoned: now.Spec.Unschedulable && (old == nil || old.WasCordoned)}
	if old == nil || *old != wanted || !now.Spec.Unschedulable {
		if err := s.setMark(ctx, &wanted, true); err != nil {
			return "", err
		}
	}
	return drain.Try(ctx, s.nodes.client, now, false)
}

type readyStep struct{ step }

func (readyStep) String() string { return "wait until its Node is Ready" }

func (s readyStep) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	var started time.Time
	j.Forget()
	if err := j.Look(ctx, func(v *hetzner.View) { started = server.LastStart(v, s.server.ID) }); err != nil {
		return converge.Unchanged, err
	}
	return result(await(ctx, j, func() (string, error) {
		now, err := s.read(ctx, s.node)
		if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) { // as just after the API server's start
			return "the API server refuses to show the Node", nil
		}
		if now == nil || !readySince(now, started) {
			return "the Node " + s.node.Name + " is not Ready", err
		}
		return "", nil
	}))
}

// readySince wants a report from after the boot, since a Node stays Ready for up to a minute after its kubelet has gone.
func readySince(node *corev1.Node, boot time.Time) bool {
	for _, c := range node.Status.Conditions {
		if reported := c.LastHeartbeatTime.Time; c.Type == corev1.NodeReady {
			return c.Status == corev1.ConditionTrue && (reported.IsZero() || !reported.Before(boot.Truncate(time.Second)))
		}
	}
	return false
}

type uncordonStep struct{ step }

func (uncordonStep) String() string { return "uncordon" }

func (s uncordonStep) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	defer s.nodes.draining.Delete(s.node.Name)
	return result(await(ctx, j, func() (string, error) {
		now, err := s.read(ctx, s.node)
		if now == nil || s.nodes.markOf(now) == nil {
			return "", err
		}
		return "", s.setMark(ctx, nil, s.nodes.markOf(now).WasCordoned)
	}))
}

// recoverStep puts a Node back into service after a failure, if its server runs.
type recoverStep struct{ step }

func (recoverStep) String() string { return "put the Node back" }

func (s recoverStep) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	drained, begun := s.nodes.draining.Load(s.node.Name)
	if !begun {
		return converge.Unchanged, nil
	}
	var now *hcloud.Server
	err := j.Look(ctx, func(v *hetzner.View) { now = hetzner.Servers.WithID(v, s.server.ID) })
	if err == nil && (now == nil || now.Status != hcloud.ServerStatusRunning) {
		err = errors.New("its server does not run")
	}
	if err == nil && drained == true {
		_, err = readyStep(s).Make(ctx, j)
	}
	if err == nil {
		_, err = uncordonStep(s).Make(ctx, j)
	}
	if err != nil {
		return converge.Unchanged, fmt.Errorf("its Node stays cordoned until the next run (%w)", err)
	}
	return converge.Unchanged, nil
}

// deleteStep comes after the server's deletion, or the kubelet would register the Node again.
type deleteStep struct{ step }

func (deleteStep) String() string { return "delete its Node" }

func (s deleteStep) Make(ctx context.Context, j *converge.Job) (converge.Result, error) {
	return result(await(ctx, j, func() (string, error) {
		err := s.nodes.client.CoreV1().Nodes().Delete(ctx, s.node.Name, *metav1.NewPreconditionDeleteOptions(string(s.node.UID)))
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return "", nil
		}
		return "", err
	}))
}

// await asks until nothing is in the way. The API server may be down meanwhile, as it may run on a server that is stopped.
func await(ctx context.Context, j *converge.Job, ask func() (obstacle string, err error)) error {
	var told string
	_, err := api.Poll(ctx, math.MaxInt64, func() (bool, error) {
		obstacle, err := ask()
		switch {
		case ctx.Err() != nil:
			return false, ctx.Err()
		case err != nil && api.Transient(err):
			obstacle = "the API server does not answer"
		case err != nil:
			return false, err
		}
		if obstacle != "" && obstacle != told {
			told = obstacle
			j.Tell("waiting: " + obstacle)
		}
		return obstacle == "", nil
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%s: %w", cmp.Or(told, "it was cut off"), context.Cause(ctx))
	}
	return err
}
