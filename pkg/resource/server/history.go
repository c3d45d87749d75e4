package server

import (
	"slices"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
)

// The commands of the actions that can change a server's power.
const (
	commandShutdown = "shutdown_server"
	commandPowerCut = "stop_server"
	commandStart    = "start_server"
	commandResize   = "change_server_type"
	commandRebuild  = "rebuild_server"
)

// history is a server's latest actions, newest first. It shows what its record does not.
type history []*hcloud.Action

func historyOf(v *hetzner.View, id int64) history {
	if hetzner.IsPlaceholder(id) {
		return nil
	}
	return hetzner.History(v, hetzner.Servers.Name, id)
}

// LastStart returns when a server was last told to boot, or the zero time.
func LastStart(v *hetzner.View, id int64) time.Time {
	for _, action := range historyOf(v, id) {
		if action.Status != hcloud.ActionStatusError && slices.Contains([]string{commandStart, commandResize, commandRebuild}, action.Command) {
			return action.Started
		}
	}
	return time.Time{}
}

// newest returns the id of the newest action, or 0.
func (h history) newest() int64 {
	if len(h) == 0 {
		return 0
	}
	return h[0].ID
}

// did reports whether one of the commands has succeeded after the action with the id since.
func (h history) did(since int64, commands ...string) bool {
	return slices.ContainsFunc(h, func(a *hcloud.Action) bool {
		return a.ID > since && a.Status == hcloud.ActionStatusSuccess && slices.Contains(commands, a.Command)
	})
}

// shutdowns returns those that were asked for since anything else changed the power.
func (h history) shutdowns() (asked history) {
	for _, action := range h {
		if action.Command == commandShutdown && action.Status != hcloud.ActionStatusError {
			asked = append(asked, action)
		} else if slices.Contains([]string{commandPowerCut, commandStart, commandResize, commandRebuild}, action.Command) {
			break
		}
	}
	return asked
}

// startedByChange reports whether a server that an interrupted run meant to leave off runs only because of
// that run. If anyone has touched it since, or it has run for long, it is theirs.
func startedByChange(f facts) bool {
	if !hasLabel(f.server, HaltLabel) || isOff(f.server) || len(f.history) == 0 {
		return false
	}
	last := f.history[0]
	return slices.Contains([]string{commandResize, commandRebuild, commandShutdown}, last.Command) && f.now.Sub(last.Finished) < time.Hour
}

func isOff(s *hcloud.Server) bool { return s.Status == hcloud.ServerStatusOff }

// inTransition reports whether a server's status will change by itself.
func inTransition(s *hcloud.Server) bool {
	return !slices.Contains([]hcloud.ServerStatus{hcloud.ServerStatusRunning, hcloud.ServerStatusOff, hcloud.ServerStatusUnknown}, s.Status)
}
