package hetzner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/hstage/hstage/pkg/retry"
)

const actionsPerRequest = 25

// pollInterval grows with the wait: quick changes are seen soon, slow ones spare the rate limit.
func pollInterval(waited time.Duration) time.Duration {
	return min(max(waited/2, 250*time.Millisecond), 5*time.Second)
}

// Poll calls done, at once and then ever less often, until it reports true or fails, or ctx ends.
func Poll(ctx context.Context, done func() (bool, error)) error {
	for start := time.Now(); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := retry.Sleep(ctx, pollInterval(time.Since(start))); err != nil {
			return err
		}
	}
}

// History returns the latest actions of a resource, newest first.
func History(v *View, kind string, id int64) []*hcloud.Action {
	return Lookup(v, fmt.Sprint(kind, "/", id, "/actions"), func(ctx context.Context, c *Client) ([]*hcloud.Action, error) {
		return c.history(ctx, kind, id)
	})
}

func (c *Client) history(ctx context.Context, kind string, id int64) ([]*hcloud.Action, error) {
	var reply schema.ActionListResponse
	if _, err := c.Get(ctx, fmt.Sprintf("/%ss/%d/actions?sort=id:desc", kind, id), &reply); err != nil && !HasCode(err, hcloud.ErrorCodeNotFound) {
		return nil, err
	}
	return hcloud.ActionsFromSchema(reply.Actions), nil
}

// Running reports whether an action has not ended.
func Running(action *hcloud.Action) bool { return action.Status == hcloud.ActionStatusRunning }

// WaitIdle waits until no action is running on a resource, however they end.
func (c *Client) WaitIdle(ctx context.Context, kind string, id int64) error {
	for {
		actions, err := c.history(ctx, kind, id)
		if !slices.ContainsFunc(actions, Running) {
			return err
		}
		if err := c.Wait(ctx, "", actions...); err != nil && (!ActionFailed(err) || ctx.Err() != nil) {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
}

// watcher lets all concurrent calls of Wait share their polls.
type watcher struct {
	mu       sync.Mutex
	waits    map[*wait]bool
	polling  bool
	lastPoll time.Time
}

// A wait is one call of Wait.
type wait struct {
	running  map[int64]string // id to command
	userData string
	err      error
	done     chan struct{}
}

// Wait returns once all the actions have ended, with the error of the first that failed. Nil actions
// are skipped. Concurrent calls share their requests. userData is masked where a failed action quotes it.
func (c *Client) Wait(ctx context.Context, userData string, actions ...*hcloud.Action) error {
	w := &wait{running: map[int64]string{}, userData: userData, done: make(chan struct{})}
	for _, action := range actions {
		if action != nil && action.ID != 0 {
			w.running[action.ID] = action.Command
			c.note(w, action)
		}
	}
	if len(w.running) == 0 {
		return w.err
	}
	c.actions.add(w)
	for start := time.Now(); ; {
		interval := pollInterval(time.Since(start))
		select {
		case <-w.done:
			return w.err
		case <-ctx.Done():
			return c.actions.abandon(w, context.Cause(ctx))
		case <-time.After(interval):
			if err := c.poll(ctx, interval); err != nil {
				return c.actions.abandon(w, err)
			}
		}
	}
}

// note records news of an action, if w is waiting for it.
func (c *Client) note(w *wait, action *hcloud.Action) {
	if _, ok := w.running[action.ID]; !ok || Running(action) {
		return
	}
	delete(w.running, action.ID)
	if action.Status == hcloud.ActionStatusError && w.err == nil {
		w.err = fmt.Errorf("%s failed: %w", action.Command,
			hcloud.ActionError{Code: action.ErrorCode, Message: withoutSecrets(action.ErrorMessage, c.token, w.userData)})
	}
}

// poll asks about everybody's actions, unless somebody else has done so within interval.
func (c *Client) poll(ctx context.Context, interval time.Duration) error {
	ctx = WithPriority(ctx, -1) // what has begun is finished before more begins
	ids := c.actions.beginPoll(max(interval, c.transport.pacer.pollGap()))
	if ids == nil {
		return nil
	}
	defer c.actions.endPoll()
	for batch := range slices.Chunk(ids, actionsPerRequest) {
		actions, _, err := c.Action.List(ctx, hcloud.ActionListOpts{ID: batch})
		if err != nil {
			return err
		}
		c.actions.mu.Lock()
		for w := range c.actions.waits {
			for _, action := range actions {
				c.note(w, action)
			}
			if len(w.running) == 0 {
				delete(c.actions.waits, w)
				close(w.done)
			}
		}
		c.actions.mu.Unlock()
	}
	return nil
}

func (a *watcher) add(w *wait) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.waits == nil {
		a.waits = map[*wait]bool{}
	}
	a.waits[w] = true
}

func (a *watcher) abandon(w *wait, cause error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.waits, w)
	if len(w.running) == 0 || w.err != nil {
		return w.err
	}
	return fmt.Errorf("waiting for %s: %w", w.running[slices.Min(slices.Collect(maps.Keys(w.running)))], cause)
}

func (a *watcher) beginPoll(interval time.Duration) []int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.polling || time.Since(a.lastPoll) < interval {
		return nil
	}
	var ids []int64
	for w := range a.waits {
		ids = slices.AppendSeq(ids, maps.Keys(w.running))
	}
	a.polling = ids != nil
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (a *watcher) endPoll() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.polling, a.lastPoll = false, time.Now()
}

// ActionFailed reports whether err is from an action that ran and failed, rather than from waiting for it.
func ActionFailed(err error) bool {
	_, ok := errors.AsType[hcloud.ActionError](err)
	return ok
}
