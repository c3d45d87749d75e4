package apply

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/kinds"
)

const (
	// maxReplans bounds the tries on an object that others keep changing.
	maxReplans = 12
	// maxRetakes bounds the looks at whether another run has taken a port or a quota for this very object.
	maxRetakes = 6
	// controllerLag is how long a refusal may last that a controller is about to end.
	controllerLag = 30 * time.Second
	// schemaLag is how long the server may go on using the schema of a CRD that has just changed.
	schemaLag = 3 * time.Second
)

var errMoved = errors.New("someone else keeps changing it")

// converge plans for one target and executes the plan, and starts over if the object moves meanwhile.
func (r *run) converge(ctx context.Context, t *target) error {
	if err := r.catchUp(ctx, t); err != nil {
		return err
	}
	var lastTried plan
	for start, replans := time.Now(), 0; ; {
		p, err := r.plan(ctx, t)
		if err == nil && p.changed {
			err = r.checkConfig(t)
		}
		if err == nil {
			if p.action == Unchanged && lastTried.action == Updated {
				p.outcome = lastTried.outcome // our write went through, and its reply was lost
			}
			lastTried = p
			err = r.execute(ctx, t, p)
		}
		switch {
		case err == nil:
			return r.awaitEstablished(ctx, t)
		case t.changed:
			return err
		case moved(t, err) && replans < maxReplans, taken(err) && t.Name != "" && !r.DryRun && replans < maxRetakes:
			replans++
			api.Pause(ctx, backoff(replans, err))
			if t.live, err = r.client.Get(ctx, t.Ref); err != nil {
				return err
			}
		case r.DryRun || time.Since(start) >= r.lag(t, err) || !api.Pause(ctx, 200*time.Millisecond):
			return err
		}
	}
}

func backoff(replans int, err error) time.Duration {
	if taken(err) { // the other's write is under way
		return time.Duration(replans) * 100 * time.Millisecond
	}
	return rand.N(time.Duration(replans) * 20 * time.Millisecond)
}

func moved(t *target, err error) bool {
	return t.Name != "" && (errors.Is(err, errMoved) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) ||
		(t.live != nil && apierrors.IsNotFound(err)))
}

// catchUp takes account of what the run has done to the target's Namespace and CRD since it was observed.
func (r *run) catchUp(ctx context.Context, t *target) (err error) {
	for _, needed := range t.needs {
		if needed.action == Failed && needed.err == nil && (needed.live == nil || (needed.is(kinds.CRD) && !t.served)) {
			return fmt.Errorf("it needs %s, which failed", needed.Ref)
		}
	}
	if slices.ContainsFunc(t.needs, (*target).fresh) {
		t.live = nil
	} else if !t.served && t.live != nil && !r.DryRun { // until the new version is served, it seems not to exist
		_, err = api.Poll(ctx, controllerLag, func() (found bool, err error) {
			t.live, err = r.client.Get(ctx, t.Ref)
			return t.live != nil, err
		})
	}
	return err
}

// lag returns how long to go on trying after a refusal that comes from the cluster catching up with us.
func (r *run) lag(t *target, err error) time.Duration {
	message := err.Error()
	crd := t.changedCRD()
	switch {
	case apierrors.IsForbidden(err) && (strings.Contains(message, "status unknown for quota") || strings.Contains(message, `serviceaccount "default" not found`)):
		return controllerLag
	case r.missingFoundation(t, err) != nil, apierrors.IsNotFound(err) && t.needsCRD() && !t.served:
		return controllerLag
	case crd != nil && !crd.fresh() && (misfit(err) || apierrors.IsInvalid(err)):
		return schemaLag
	default:
		return 0
	}
}

func (t *target) needsCRD() bool {
	return slices.ContainsFunc(t.needs, func(needed *target) bool { return needed.is(kinds.CRD) })
}

// changedCRD returns the target's CRD if this run changes it.
func (t *target) changedCRD() *target {
	for _, needed := range t.needs {
		if needed.is(kinds.CRD) && needed.changed {
			return needed
		}
	}
	return nil
}

// missingFoundation returns the object that this run creates and for lack of which err refuses t.
func (r *run) missingFoundation(t *target, err error) *target {
	if t.phase() <= foundationPhase || (!apierrors.IsForbidden(err) && !apierrors.IsNotFound(err)) {
		return nil
	}
	message := strings.ToLower(err.Error())
	for _, other := range r.targets {
		if other.phase() != foundationPhase || !other.fresh() || !strings.Contains(message, strings.ToLower(other.Kind)) {
			continue
		}
		if strings.Contains(message, fmt.Sprintf("%q not found", other.Name)) || strings.Contains(message, "with name "+other.Name+" was found") {
			return other
		}
	}
	return nil
}
