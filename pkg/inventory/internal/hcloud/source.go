package hcloud

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/inventory/internal/hosts"
)

// Source is one project and what is asked of it.
type Source struct {
	client    *hetzner.Client
	settings  Settings
	common    hosts.Settings
	selection selection
}

// New finds the token. It sends no request. A timeout of 0 is the default.
func New(settings Settings, common hosts.Settings, timeout time.Duration) (*Source, error) {
	selection, err := settings.selection()
	if err != nil {
		return nil, err
	}
	from := settings.Credentials
	client, err := hetzner.New(hetzner.Options{
		Token: cmp.Or(from.Token, from.TokenAlias), TokenEnv: from.TokenEnv, TokenFile: from.TokenFile, Context: from.Context, UseActiveContext: true,
		Endpoint: settings.Endpoint, Patience: timeout,
	})
	if err != nil {
		return nil, err
	}
	settings.Credentials = Credentials{}
	return &Source{client: client, settings: settings, common: common, selection: selection}, nil
}

// Identity returns all that decides what Fetch gives.
func (s *Source) Identity() any {
	return []any{"hcloud", s.client.Endpoint(), s.client.Token(), s.settings, s.common, s.selection}
}

// Endpoint returns the API's URL.
func (s *Source) Endpoint() string { return s.client.Endpoint() }

// Fetch returns the project's hosts.
func (s *Source) Fetch(ctx context.Context, note hosts.Notes) (hosts.Inventory, error) {
	defer s.client.Close()
	p, err := s.observe(ctx)
	if err != nil {
		return hosts.Inventory{}, err
	}
	note("%s has %d servers for the selector %q", s.client.Endpoint(), len(p.servers), s.selection.Servers)
	inv, err := builder{Settings: s.settings, common: s.common, selection: s.selection, project: p}.build(note)
	if err == nil && len(inv.Hosts) == 0 && len(p.allServers) > 0 && !s.common.AllowEmpty {
		err = hosts.EmptyError(s.explainEmpty(p))
		if s.settings.StageFile != "" && len(s.settings.ServerGroups) == 0 {
			err = fmt.Errorf("%s; %s has no servers either", s.explainEmpty(p), s.settings.StageFile)
		} else if s.settings.StageFile != "" { // which has no key allow_empty
			err = fmt.Errorf("%s; run hstage up, or set allow_empty: true in a config that has stage_file", s.explainEmpty(p))
		}
	}
	return inv, err
}
