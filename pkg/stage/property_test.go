package stage_test

import (
	"cmp"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

// seeds returns how many a test tries, where each takes as long as that many of a module's.
func seeds(weight int) uint64 {
	asked, _ := strconv.Atoi(os.Getenv("HSTAGE_TEST_SEEDS"))
	return uint64(max(cmp.Or(asked, 40)/weight, 1))
}

// unknowns chooses between the behaviours that Hetzner does not document.
func unknowns(r *rand.Rand) sim.Options {
	coin := func() bool { return r.IntN(2) == 0 }
	return sim.Options{
		RulesAreRespelt: coin(), FloatingIPNeedsUnassign: coin(), ServiceUpdateReplaces: coin(), PrivateTargetsStay: coin(), UnlistedBalancerIPs: coin(),
		BalancerDeletedAtOnce: coin(), ResizeLeavesOff: coin(), ReleaseLag: time.Duration(r.IntN(2)) * 5 * time.Second, RateLimit: -1,
	}
}

// expectedRefusals are those that a random edit can deserve.
var expectedRefusals = regexp.MustCompile(`is protected against|cannot shrink|can only grow|cannot be deleted while it is used by|` +
	`sends traffic there|while it has no public interface|neither a public IP nor|is not available in`)

func TestRandomStagesConverge(t *testing.T) {
	var plans, refusals int
	for seed := range seeds(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			a := &author{Rand: rand.New(rand.NewPCG(seed, 19)), choices: map[string]int{}}
			inWorld(t, unknowns(a.Rand), func(w world) {
				w.cloud.Add(sim.Certificate{Name: "shop"}, sim.Server{Name: "other", Labels: map[string]string{"stage": "dev"}})
				bystander := w.facts()["server other"]
				for round := range 5 {
					text, opts := a.file(), stage.Options{AllowDataLoss: a.IntN(2) == 0}
					w.Logf("round %d, %+v: %s", round, opts.AllowDataLoss, strings.Join(strings.Fields(text), ""))
					if a.IntN(3) == 0 {
						_, write := w.dieAt(1+a.IntN(12), text, opts)
						w.Log("killed at ", write)
						time.Sleep(time.Minute)
					}
					report, err := w.converge(text, opts)
					if plans++; err != nil {
						refusals++
						for problem := range strings.Lines(err.Error()) {
							if round == 0 || !expectedRefusals.MatchString(problem) {
								w.Errorf("an undeserved problem: %s", problem)
							}
						}
					} else {
						w.Log(strings.Join(lines(report), "\n"))
						w.checkFacts(a.facts, report)
						bed.Equal(w, "the cost", report.Cost.After, w.bill())
					}
					if w.Failed() {
						return
					}
					a.edit()
					a.drift(w)
				}
				w.checkDown()
				bed.Equal(w, "a server that is not ours", w.facts()["server other"], bystander)
			})
		})
	}
	if t.Log(refusals, " of ", plans, " plans were refused"); plans > 20 && refusals*2 > plans {
		t.Error("too few plans were carried out to show much")
	}
}

// checkFacts compares the project with what the file's author expects, but for what the run says it has skipped.
func (w world) checkFacts(expected facts, report stage.Report) {
	w.Helper()
	found, skipped := w.facts(), map[string]bool{}
	for _, row := range report.Resources {
		skipped[row.Kind+" "+row.Name] = row.Message != "" && row.Action != stage.Deleted
	}
	for title, wanted := range expected {
		for _, fact := range wanted {
			if !slices.Contains(found[title], fact) && !skipped[title] {
				w.Errorf("%s lacks %q: %q", title, fact, found[title])
			}
		}
	}
	for title := range found {
		if _, listed := skipped[title]; !listed && !strings.HasPrefix(title, "ssh_key") {
			w.Errorf("the report has no row for %s", title)
		}
	}
}

// checkDown takes the stage down twice: without the loss of data, and with it.
func (w world) checkDown() {
	w.Helper()
	for _, s := range simtest.All(w.cloud, w.cloud.Client.Server.All) {
		w.mustByHand(fmt.Sprintf(`POST /servers/%d/actions/change_protection {"delete": false, "rebuild": false}`, s.ID))
	}
	hasBackups := strings.Contains(w.send("GET /images?type=backup").Body.String(), `"bound_to"`)
	w.must("", down)
	for _, title := range w.names() {
		if kind, _, _ := strings.Cut(title, " "); !hasBackups && title != "server other" && !slices.Contains([]string{"ssh_key", "volume", "primary_ip", "floating_ip"}, kind) {
			w.Errorf("down has left %s", title)
		}
	}
	w.must("", downForGood)
	bed.Equal(w, "what is left", slices.DeleteFunc(w.names(), func(title string) bool { return strings.HasPrefix(title, "ssh_key") }), []string{"server other"})
}

// bill adds up what the stage costs, in fractions, from the price list.
func (w world) bill() string {
	c, sum := w.cloud.Client, new(big.Rat)
	prices, _, err := c.Pricing.Get(w.Context())
	bed.Must(w, err)
	add := func(net string, times, per int64) {
		amount, _ := new(big.Rat).SetString(net)
		sum.Add(sum, amount.Mul(amount, big.NewRat(times, per)))
	}
	for _, s := range simtest.All(w.cloud, c.Server.All) {
		if s.Name != "other" {
			at := slices.IndexFunc(s.ServerType.Pricings, func(p hcloud.ServerTypeLocationPricing) bool { return p.Location.Name == s.Location.Name })
			add(s.ServerType.Pricings[at].Monthly.Net, map[bool]int64{false: 100, true: 120}[s.BackupWindow != ""], 100)
		}
	}
	for _, ip := range simtest.All(w.cloud, c.PrimaryIP.All) {
		if ip.Type == "ipv4" && ip.AssigneeType != "load_balancer" && ip.AssigneeID != cmp.Or(w.cloud.Server("other"), &hcloud.Server{ID: -1}).ID {
			add(prices.PrimaryIPs[0].Pricings[0].Monthly.Net, 1, 1)
		}
	}
	for _, v := range simtest.All(w.cloud, c.Volume.All) {
		add(prices.Volume.PerGBMonthly.Net, int64(v.Size), 1)
	}
	add(prices.FloatingIPs[0].Pricings[0].Monthly.Net, int64(len(simtest.All(w.cloud, c.FloatingIP.All))), 1)
	for _, b := range simtest.All(w.cloud, c.LoadBalancer.All) {
		add(b.LoadBalancerType.Pricings[0].Monthly.Net, 1, 1)
	}
	return sum.FloatString(2)
}
