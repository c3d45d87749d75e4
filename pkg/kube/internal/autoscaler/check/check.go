// Package check finds what would keep an autoscaler from working, before anything is written.
// It does no I/O.
package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/cloudinit"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/observe"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/render"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
)

// Facts are all that is known. What was not read is nil or empty, and is not checked.
type Facts struct {
	File       *spec.File
	Token      string
	Registries string
	Files      []cloudinit.File

	Project        *observe.Project
	Cluster        *observe.Cluster
	ClusterVersion string
	IPFamilies     []string // of the cluster's Pods, for when Cluster was not read
	IPFamiliesErr  error    // why they could not be read either

	Offline           bool    // nothing was read, so the file has to give ids and versions
	CreateTokenSecret bool    // a missing one will be made
	Errors            []error // from reading all this
}

// Severity says whether a finding stops a command.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one problem. Its message names the place, the cause and the remedy.
type Finding struct {
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
}

// Report is the outcome of a check.
type Report struct {
	Findings []Finding    // errors first
	Setup    render.Setup // complete only if there is no error
}

// Count returns the number of findings of a severity.
func (r Report) Count(severity Severity) int {
	return len(r.Messages(severity))
}

// Messages returns those of the findings of a severity.
func (r Report) Messages(severity Severity) (messages []string) {
	for _, finding := range r.Findings {
		if finding.Severity == severity {
			messages = append(messages, finding.Message)
		}
	}
	return messages
}

// Err returns a line for each error, or nil.
func (r Report) Err() error {
	if messages := r.Messages(Error); messages != nil {
		return errors.New(strings.Join(messages, "\n"))
	}
	return nil
}

// Run reports every problem that the facts show, and fills in what the file leaves open.
func Run(facts Facts) Report {
	f, setup := begin(facts)
	flags(f, setup)
	settings(f)

	var network *hcloud.Network
	if facts.Offline {
		offline(f, &setup)
	} else if facts.Project != nil {
		network = references(f, facts.Project, &setup)
		pools(f, facts, network)
	}
	reach(f, facts.Project, network)
	if network != nil {
		capacity(f, facts.Project, network)
		groups(f, facts, network)
	}
	if facts.Cluster != nil {
		setup.HetznerToken = tokenSecret(f, facts)
		cluster(f, facts.Cluster, network, setup)
	}
	return f.end(setup)
}

// Agent is Run for the file of a server that joins by itself, which has its name.
func Agent(facts Facts, name string) Report {
	f, setup := begin(facts)
	if p := facts.Project; p != nil {
		network := find(f, "hetzner.network", "network", hetzner.Networks, p.Networks, facts.File.Hetzner.Network)
		reach(f, p, network)
		if server := hetzner.Servers.Pick(p.Servers, name); server != nil {
			poolImage(f, p, 0, server.ServerType, true)
			if network != nil && hetzner.Attachment(server, network.ID) == nil {
				f.errorf("", "its members are not in the cluster's network %s; add that to private_networks", network.Name)
			}
		}
	}
	return f.end(setup)
}

// begin checks what every node needs, and returns the values for its boot script.
func begin(facts Facts) (*findings, render.Setup) {
	f := &findings{file: facts.File}
	f.add(errors.Join(facts.Errors...))
	setup := render.Setup{File: facts.File, Token: facts.Token, Registries: facts.Registries, Files: facts.Files}
	versions(f, facts, &setup)
	joinToken(f, setup)
	setup.IPFamilies = ipFamilies(f, facts)
	return f, setup
}

func (f *findings) end(setup render.Setup) Report {
	_, err := setup.Config()
	f.add(err)
	slices.SortStableFunc(f.list, func(a, b Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	return Report{f.list, setup}
}

// findings collects the problems of a file.
type findings struct {
	file *spec.File
	list []Finding
}

// add records each of the errors that err joins.
func (f *findings) add(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			f.add(part)
		}
	} else if err != nil {
		f.errorf("", "%v", err)
	}
}

func (f *findings) errorf(key, format string, args ...any) { f.record(true, key, format, args...) }
func (f *findings) warnf(key, format string, args ...any)  { f.record(false, key, format, args...) }

// record adds a finding at the line of key, or with no place if key is empty.
func (f *findings) record(isError bool, key, format string, args ...any) {
	finding := Finding{Warning, fmt.Sprintf(format, args...)}
	if isError {
		finding.Severity = Error
	}
	if key != "" {
		finding.Message = f.file.Position(key) + ": " + finding.Message
	}
	if !slices.Contains(f.list, finding) {
		f.list = append(f.list, finding)
	}
}

const maxListed = 8

// some lists the first few names.
func some(names []string) string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > maxListed {
		return strings.Join(names[:maxListed], ", ") + ", ..."
	}
	return strings.Join(names, ", ")
}
