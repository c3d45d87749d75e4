package install

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/check"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/gather"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/render"
)

// Allow is what the user's flags permit.
type Allow struct {
	CreateTokenSecret bool
	NewK3sToken       bool // a token other than the installed one
	NewHetznerToken   bool // the user's token replaces the one in the Secret
	DropSettings      bool // a takeover may drop what the file lacks
	Adopt             bool // a stage may take an autoscaler that is no stage's
}

// Check is check.Run with the rules that protect what is installed. The plan is valid only if the report
// has no error.
func Check(facts *gather.Facts, allow Allow) (Plan, check.Report) {
	plan, checked := Plan{facts: facts}, facts.Facts
	checked.CreateTokenSecret = allow.CreateTokenSecret
	if facts.Cluster == nil {
		return plan, check.Run(checked)
	}
	if reason := notTheStages(facts, allow); reason != "" { // all else that could be said would mislead
		return plan, check.Report{Findings: []check.Finding{{Severity: check.Error, Message: reason}}}
	}
	if secret := facts.Cluster.TokenSecret; allow.NewHetznerToken && secret != nil && facts.HetznerToken != "" && facts.HetznerToken != facts.SecretToken() {
		cluster := *facts.Cluster
		cluster.TokenSecret = secret.DeepCopy()
		cluster.TokenSecret.Data = map[string][]byte{facts.File.Autoscaler.TokenSecret.Key: []byte(facts.HetznerToken)}
		checked.Cluster, plan.rotatesHetznerToken = &cluster, true
	}
	report := check.Run(checked)
	plan.setup = report.Setup
	refuse := func(message string) {
		if message != "" {
			report.Findings = slices.Insert(report.Findings, 0, check.Finding{Severity: check.Error, Message: message})
		}
	}
	warn := func(message string) {
		report.Findings = append(report.Findings, check.Finding{Severity: check.Warning, Message: message})
	}
	if facts.TokenIsInstalled && facts.File.K3s.TokenFile != "" {
		warn(facts.File.Position("k3s.token_file") + ": k3s.token_file is missing or empty, so the installed k3s token stays")
	}

	identity := identify(facts)
	if reason := identity.mismatch(); reason != "" { // no flag gets past this, so the other rules' remedies would mislead
		refuse(fmt.Sprintf("%s is not for this cluster: %s; check the kubeconfig's context", facts.File.Name(), reason))
		return plan, report
	}
	refuse(secretTokenProblem(identity, plan.rotatesHetznerToken))
	installed := facts.Cluster.Installed
	wanted, err := plan.config()
	if installed == nil || err != nil { // check has reported the error
		return plan, report
	}
	if old := installed.Config.Tokens(); len(old) > 0 && facts.Token != "" && len(wanted.Groups) > 0 && !slices.Equal(old, wanted.Tokens()) && !allow.NewK3sToken {
		refuse("your k3s token is not the installed one, and may be older; give none to keep the installed one, or pass --rotate-tokens=k3s to replace it")
	}
	if dropped := droppedSettings(installed, facts.File, wanted); len(dropped) > 0 && !installed.Ours() {
		list := ":\n  " + strings.Join(dropped, "\n  ")
		if allow.DropSettings {
			warn("the takeover drops these settings" + list)
		} else {
			refuse("the running autoscaler has settings that " + facts.File.Name() + " lacks; add them (`autoscaler init -f NEW` copies most), or pass --drop-settings" + list)
		}
	}
	return plan, report
}

// notTheStages says why a stage may not have the cluster's autoscaler, which its down would remove. Or it returns "".
func notTheStages(facts *gather.Facts, allow Allow) string {
	switch stage := facts.File.Stage(); {
	case stage == nil, facts.InstalledBy == stage.Stage:
	case facts.InstalledBy != "":
		return fmt.Sprintf("the cluster's autoscaler belongs to stage %s; give stage %s autoscaler: null, or pools: [] if it has groups that join", facts.InstalledBy, stage.Stage)
	case facts.Cluster.Installed != nil && !allow.Adopt:
		return "the cluster has an autoscaler that no stage has installed; `up --adopt` makes it this stage's, and down then removes it"
	}
	return ""
}

func (p Plan) config() (render.Config, error) {
	data, err := p.setup.Config()
	if err != nil {
		return render.Config{}, err
	}
	return render.ParseConfig(data)
}

// secretTokenProblem says why the autoscaler could not work with the token in the cluster's Secret, or returns "".
func secretTokenProblem(id identity, replaced bool) string {
	const remedy = "`autoscaler apply --rotate-tokens=hetzner` replaces it with yours"
	facts := id.Facts
	token := "the token in Secret " + facts.File.Autoscaler.Namespace + "/" + facts.File.Autoscaler.TokenSecret.Name
	switch {
	case facts.SecretErr != nil && replaced:
	case hetzner.HasCode(facts.SecretErr, hcloud.ErrorCodeUnauthorized, hcloud.ErrorCodeForbidden):
		return fmt.Sprintf("Hetzner refuses %s (%v); %s", token, facts.SecretErr, remedy)
	case facts.SecretErr != nil:
		return fmt.Sprintf("trying %s at Hetzner: %v; try again", token, facts.SecretErr)
	case facts.SecretNetworks == nil || id.network == nil || slices.ContainsFunc(facts.SecretNetworks, func(n *hcloud.Network) bool { return n.ID == id.network.ID }):
	case len(id.inNetwork) == 0: // the Secret may be right, and the kubeconfig wrong
		return fmt.Sprintf("%s is for another project than yours, and no Node shows which is right; check the kubeconfig's context, or correct the Secret with kubectl", token)
	case !replaced:
		return fmt.Sprintf("%s is for another project, which has no network %d; %s", token, id.network.ID, remedy)
	}
	return ""
}
