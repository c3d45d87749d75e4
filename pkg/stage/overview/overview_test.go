package overview_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/stage/overview"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

type labels = map[string]string

func read(t *testing.T, cloud *simtest.Cloud) overview.Report {
	t.Helper()
	client, err := hetzner.New(hetzner.Options{Token: cloud.Token, Endpoint: cloud.URL})
	bed.Must(t, err)
	defer client.Close()
	report, err := overview.Read(t.Context(), client)
	bed.Must(t, err)
	return report
}

func rows(report overview.Report) (lines []string) {
	for _, s := range append(report.Stages, report.NoStage) {
		for _, r := range s.Resources {
			lines = append(lines, fmt.Sprintf("%s: %s %s", s.Name, r.Name, r.Cost))
		}
	}
	return lines
}

func TestEachResourceCountsOnce(t *testing.T) {
	dev, pool, old := labels{"stage": "dev"}, labels{"hcloud/node-group": "pool"}, time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC)
	inDev := []sim.Attachment{{Network: "dev-net"}}
	cloud := simtest.Start(t, sim.Options{},
		sim.SSHKey{Name: "left by down", Labels: labels{"hstage/stage": "gone"}},
		sim.Network{Name: "dev-net", Labels: dev}, sim.Network{Name: "prod-net", IPRange: "10.1.0.0/16", Labels: labels{"hstage/stage": "prod", "stage": "dev"}},
		sim.Volume{Name: "pvc-used"}, sim.Volume{Name: "pvc-forgotten"}, sim.PrimaryIP{Name: "kept"}, sim.PrimaryIP{Name: "lent", Labels: labels{"stage": "prod"}},
		sim.Server{Name: "web", Labels: dev, Backups: true, Created: old}, sim.Server{Name: "mail", Labels: dev, IPv4: "kept"},
		sim.Server{Name: "scaled", Labels: pool, Networks: inDev, Volumes: []string{"pvc-used"}},
		sim.Server{Name: "in-both", Labels: pool, Networks: append(inDev, sim.Attachment{Network: "prod-net"}), IPv4: sim.None},
		sim.Server{Name: "guest", Networks: inDev, IPv4: "lent"},
		sim.LoadBalancer{Name: "service", Labels: labels{"hcloud-ccm/service-uid": "1"}, Networks: inDev},
		sim.Image{Description: "golden", Labels: dev}, sim.Image{Description: "stale"},
	)
	_, _, err := cloud.Client.Server.CreateImage(t.Context(), cloud.Server("web"), &hcloud.ServerCreateImageOpts{Type: hcloud.ImageTypeBackup})
	bed.Must(t, err)
	report := read(t, cloud)
	bed.Equal(t, "the resources", rows(report), []string{
		"dev: dev-net 0.00", "dev: web 4.09", "dev: mail 2.99", "dev: scaled 3.49", "dev: pvc-used 0.44", "dev: kept 0.50", "dev: service 5.50", "dev: golden 0.02",
		"prod: prod-net 0.00", "prod: lent 0.50", ": in-both 2.99", ": guest 2.99", ": pvc-forgotten 0.44", ": stale 0.02",
	})
	s := report.Stages[0]
	bed.Equal(t, "dev", fmt.Sprint(s.Servers, s.VolumeGB, s.Created.Equal(old), s.Cost), "3 10 true 17.02")
	bed.Equal(t, "the project's cost", report.Cost.String(), "23.96")
	bed.Equal(t, "requests: a list of each kind, and the prices", len(cloud.Requests()), 10)
}

func TestWithoutPricesTheCostIsUnknown(t *testing.T) {
	cloud := simtest.Start(t, sim.Options{}, sim.Server{Name: "web", Labels: labels{"stage": "dev"}}, sim.Volume{Name: "data"}, sim.Image{Description: "stale"})
	cloud.Inject(sim.Fault{Kind: sim.APIError, Path: "/pricing", Code: "forbidden", Times: -1})
	report := read(t, cloud)
	bed.Equal(t, "the resources", rows(report), []string{"dev: web unknown", ": data unknown", ": stale unknown"})
	bed.Equal(t, "the sums", fmt.Sprint(report.Stages[0].Cost, report.NoStage.Cost, report.Cost), "unknown unknown unknown")
	bed.Mentions(t, fmt.Sprint(report.Warnings), "reading Hetzner's prices")
}
