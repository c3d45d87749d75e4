package module

import (
	_ "embed"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/ansible"
	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/resource/snapshot"
)

//go:embed snapshot_examples.yml
var snapshotExamples string

type snapshotResult struct {
	ID               int64               `json:"id" doc:"The image's id."`
	Description      string              `json:"description" doc:"The description."`
	Labels           map[string]string   `json:"labels" doc:"The labels."`
	Created          string              `json:"created" doc:"When it was made, in RFC 3339."`
	Architecture     hcloud.Architecture `json:"architecture" doc:"x86 or arm."`
	DiskSize         float32             `json:"disk_size" doc:"The disk that a server needs for it, in GB."`
	DeleteProtection bool                `json:"delete_protection" doc:"Whether it is protected against deletion."`
}

func snapshotModule() module {
	m := writer[hcloud.Image, snapshotResult]{
		name: "snapshot", summary: "Keep a snapshot of a server", kind: hetzner.Images, plan: planSnapshot,
		spec: table(
			required(text("server", "Its name or id. With `state: absent` it may be gone.")),
			required(text("description", "Names the snapshot. If this module has made one of the server with this description, it makes no other.")),
			ansible.Option{Name: "labels", Type: ansible.Dict, Doc: "Exactly these labels, beside hstage's own. Omitted, they are left alone."},
			number("keep", "How many stay, this one included. Older ones that this module made of the server are deleted once this one is available. "+
				"Protected ones stay, and do not count. Omitted, all stay."),
		),
		result: func(_ *call, _ *hetzner.View, i *hcloud.Image) *snapshotResult {
			return &snapshotResult{i.ID, i.Description, snapshot.UserLabels(i.Labels), i.Created.UTC().Format(time.RFC3339), i.Architecture, i.DiskSize, i.Protection.Delete}
		},
	}.module()
	m.Examples = snapshotExamples
	m.Description[0] = "Makes a snapshot of a server's disk, and waits until it is available. It changes and deletes only snapshots that it made. `hetzner.hcloud` has no such module."
	return m
}

func planSnapshot(c *call, v *converge.View) (converge.Plan, error) {
	if err := c.need("server", "description"); err != nil {
		return converge.Plan{}, err
	}
	if c.Given("keep") && c.Int("keep") < 1 {
		return converge.Plan{}, hetzner.Invalid("keep", "keep is %d, but counts this snapshot too; give 1 or more, or leave it out to keep all", c.Int("keep"))
	}
	labels, err := parseLabels(c.Dict("labels"), c.Warn)
	if err != nil {
		return converge.Plan{}, err
	}
	c.readServerEarly(v)
	return snapshot.Spec{Server: c.ref("server"), Description: c.ref("description"), Labels: labels, Keep: int(c.Int("keep")), Absent: c.absent()}.Plan(v)
}
