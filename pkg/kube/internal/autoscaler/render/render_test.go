package render

import (
	"encoding/base64"
	"regexp"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/google/go-cmp/cmp"

	"github.com/hstage/hstage/pkg/cloudinit"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/release"
	"github.com/hstage/hstage/pkg/kube/internal/autoscaler/spec"
	"github.com/hstage/hstage/test/bed"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fullSetup() Setup {
	file := must(spec.Load("../spec/testdata/full.yaml", ""))
	return Setup{
		File: file, Token: "k3s-marker", Registries: must(file.Registries()), Files: must(file.NodeFiles()),
		Network: 11, Firewall: 12, SSHKey: 13, Autoscaler: release.For(35), K3sChannel: "v1.35",
	}
}

// It changes with every edit of the boot script.
var anyChecksum = regexp.MustCompile(`[0-9a-f]{32}`)

func TestManifests(t *testing.T) {
	text := must(Manifests(must(fullSetup().Objects()), MaskSecrets))
	bed.Golden(t, "testdata/full.golden", anyChecksum.ReplaceAllString(text, "CHECKSUM"))
}

func TestUserData(t *testing.T) {
	setup := fullSetup()
	text, _, _ := strings.Cut(must(Masked(must(setup.UserData(setup.File.Pools[0])))), "      ROOT=") // the rest is always the same
	bed.Golden(t, "testdata/user-data.golden", text)
}

func TestTheAutoscalerIsToldWhatTheNodeRegisters(t *testing.T) {
	config := must(ParseConfig(must(fullSetup().Config())))
	if len(config.Groups) != 2 || config.Images != (spec.Image{AMD64: "microos-snapshot=yes", ARM64: "14"}) {
		t.Fatalf("got %d groups with %+v", len(config.Groups), config.Images)
	}
	for name, group := range config.Groups {
		agent := must(cloudinit.Parse(group.UserData)).AgentConfig()
		labels := spec.ParseLabels(append(spec.Texts(agent["node-label"]), "kubernetes.io/os=linux"))
		var taints []spec.Taint
		for _, text := range spec.Texts(agent["node-taint"])[1:] { // the first is the startup taint
			taints = append(taints, spec.ParseTaint(text))
		}
		if diff := cmp.Diff(GroupConfig{UserData: group.UserData, Labels: labels, Taints: taints}, group); diff != "" || labels[spec.GroupLabel] != name || agent["token"] != "k3s-marker" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestTheConfigFitsTheVersion(t *testing.T) {
	setup := fullSetup()
	asFile := must(setup.Config())
	setup.Autoscaler = release.For(32)
	if got := must(base64.StdEncoding.DecodeString(string(must(setup.Config())))); asFile[0] != '{' || string(got) != string(asFile) {
		t.Error("a file must be JSON, and a variable base64 of the same")
	}
	pod := setup.pod()
	if variable := pod.Containers[0].Env[1]; variable.Name != ConfigVariable || variable.Value != "" ||
		variable.ValueFrom.SecretKeyRef.Key != setup.configKey() || pod.Volumes != nil {
		t.Errorf("got %+v", pod)
	}
}

func TestAPrivateOnlyNodeGetsNoFirewall(t *testing.T) {
	setup := fullSetup()
	setup.File.Hetzner.PublicIPv6 = false
	if text := must(Manifests(must(setup.Objects()), OmitSecrets)); strings.Contains(text, "HCLOUD_FIREWALL") || strings.Contains(text, "kind: Secret") {
		t.Error(text)
	}
}

func TestCompareShowsThatASecretChangedButNotWhatItIs(t *testing.T) {
	before, after := fullSetup(), fullSetup()
	after.Token, after.File.Pools = "new-marker", after.File.Pools[:1]
	after.File.Pools[0].Labels["tier"] = "web"
	var changed []string
	for _, change := range Compare(must(ParseConfig(must(before.Config()))), must(ParseConfig(must(after.config(0)))), false) {
		if strings.Contains(change.Before+change.After, "marker") {
			t.Errorf("a secret shows in %+v", change)
		}
		changed = append(changed, change.Name)
		for line := range strings.Lines(udiff.Unified("", "", change.Before, change.After)) {
			if change.After != "" && (line[0] == '+' || line[0] == '-') && len(line) > 6 {
				changed = append(changed, strings.Join(strings.Fields(line), " "))
			}
		}
	}
	want := []string{
		"demo-arm/node", "demo-arm/user-data", "demo-small/node", "-label tier=batch", "+label tier=web",
		"demo-small/user-data", "- - tier=batch", "+ - tier=web", `- token: "*** (before)"`, `+ token: "*** (after)"`,
	}
	if diff := cmp.Diff(want, changed); diff != "" {
		t.Error(diff)
	}
}

func TestTheLivenessProbeOutlastsTheCreationOfAServer(t *testing.T) {
	setup := fullSetup() // its timeout is 20 minutes
	setup.File.Autoscaler.ExtraArgs = []string{"--scan-interval=10m"}
	command := spec.Autoscaler{ExtraArgs: setup.command()}
	bed.Equal(t, "limits", []string{command.Flag("max-inactivity", ""), command.Flag("max-failing-time", "")}, []string{"35m", "40m"})
}

func TestEveryReleaseHasTheFlagsThatItIsGiven(t *testing.T) {
	for minor := 29; minor <= release.Newest().Minor; minor++ {
		known := release.Autoscaler.Flags(release.For(minor))
		for _, flag := range spec.Flags(fullSetup().command()) {
			if _, valid := known[flag.Name].Check(flag.Value); known[flag.Name] == "" || !valid {
				t.Errorf("v1.%d does not take %+v", minor, flag)
			}
		}
	}
}
