package install_test

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
	"github.com/hstage/hstage/test/bed/simtest"
)

var installedNames = []string{"ansible-hcloud-inventory", "hcloud-server", "hstage", "kubectl-hstage", "kubectl_complete-hstage"}

// TestInstall shares one clone among its steps, because linking and packing are what they cost.
func TestInstall(t *testing.T) {
	t.Parallel()
	clone, url := newClone(t)
	version := "v0.0.0-g" + typed(t, clone, "git rev-parse --short HEAD")

	typed(t, clone, manual(t, "From a checkout"))
	installed := filepath.Join(clone.Home, ".local", "bin")
	haveVersion(t, installed, version)
	t.Run("completion", func(t *testing.T) { completes(t, installed) })
	t.Run("collection from git", func(t *testing.T) { collectionFromGit(t, url, installed) })

	typed(t, clone, "make install DESTDIR=\"$HOME/stage\" PREFIX='/my opt' && make uninstall PREFIX='~/.local'")
	bed.Equal(t, "after uninstall", typed(t, clone, "cd && find .local/bin stage ! -type d | sort"), "stage/my opt/bin/"+
		strings.Join(installedNames, "\nstage/my opt/bin/"))

	typed(t, clone, "git remote remove origin && make dist")
	bed.Equal(t, "changes to the checkout", typed(t, clone, "git status --porcelain"), "")
	dist := filepath.Join(clone.Dir, "dist")
	t.Run("archive", func(t *testing.T) { archive(t, dist, version) })
	t.Run("collection from its tarball", func(t *testing.T) { collectionFromTarball(t, dist, version) })

	t.Run("collection for Galaxy", func(t *testing.T) {
		collectionForGalaxy(t, dist, version, filepath.Join(clone.Home, "stage", "my opt", "bin"))
	})

	user := newShell(t)
	user.Link("dist", dist)
	user.PrependPath(filepath.Join(user.Home, ".krew", "bin"))
	user.PrependPath(filepath.Dir(user.Link("tools/kubectl-krew", bed.Tool(t, "krew"))))
	krew(t, user, version)

	typed(t, clone, "git tag v0.3.0")
	clone.MustRun("make", "krew-install", "KREW_ROOT="+filepath.Join(user.Home, ".krew"))
	bed.Equal(t, "version after make krew-install", typed(t, user, "kubectl hstage --version"), "kubectl-hstage v0.3.0")
	bed.Mentions(t, typed(t, user, "kubectl __complete hstage app"), "apply")
	bed.Equal(t, "Krew's indexes", typed(t, user, "ls ~/.krew/index"), "")

	// Go notes the version that it stamps in the module cache, where a made-up tag must not stay.
	clone.Env = append(clone.Env, "GOMODCACHE="+overlay(t, goEnv(t, "GOMODCACHE"), "cache", "download", "github.com", "hstage"))
	typed(t, clone, "GODEBUG=goindex=0 GOBIN=~/gobin go install -buildvcs=true -ldflags=-w ./cmd/...") // -w spares the linker the debug tables
	haveVersion(t, filepath.Join(clone.Home, "gobin"), "v0.3.0")
}

func haveVersion(t *testing.T, dir, version string) {
	t.Helper()
	for _, name := range binaries {
		bed.Equal(t, "--version", bed.NewShell(t).MustRun(filepath.Join(dir, name), "--version").Stdout, name+" "+version+"\n")
	}
}

func completes(t *testing.T, installed string) {
	t.Helper()
	c := cluster.Shared(t)
	namespace := c.Namespace(t)
	sh := newShell(t, "KUBECONFIG="+c.Kubeconfig)
	sh.PrependPath(installed)
	for line, want := range map[string]string{
		`""`:                           "autoscaler",
		`apply --strategy ""`:          "create_or_force_replace",
		`apply --strategy-for Validat`: "ValidatingWebhookConfiguration=", // which no table names
		`apply -n test-`:               namespace,
		`apply --context ""`:           typed(t, sh, "kubectl config current-context"),
	} {
		bed.Mentions(t, typed(t, sh, "kubectl __complete hstage "+line), want)
	}
}

func archive(t *testing.T, dist, version string) {
	t.Helper()
	sh := newShell(t)
	sh.Link("dist", dist)
	typed(t, sh, manual(t, "From an archive"))
	dir := filepath.Join(sh.Home, ".local", "bin")
	haveVersion(t, dir, version)
	bed.Mentions(t, sh.MustRun(filepath.Join(dir, "kubectl_complete-hstage"), "app").Stdout, "apply")
	if runtime.GOOS != "linux" {
		return
	}
	for _, name := range binaries {
		file, err := elf.Open(filepath.Join(dir, name))
		bed.Must(t, err)
		if file.Section(".interp") != nil || file.Section(".symtab") != nil {
			t.Errorf("%s is not static and stripped", name)
		}
		bed.Must(t, file.Close())
	}
}

func krew(t *testing.T, sh *bed.Shell, version string) {
	t.Helper()
	c := cluster.Shared(t)
	sh.Env = append(sh.Env, "KUBECONFIG="+c.Kubeconfig)
	bed.Must(t, os.CopyFS(filepath.Join(sh.Dir, "shop"), os.DirFS(bed.Repo(t, "examples", "stage", "shop"))))

	said := sh.MustRun("sh", "-ec", manual(t, "With Krew")).Stderr
	bed.Equal(t, "version", typed(t, sh, "kubectl hstage --version"), "kubectl-hstage "+version)
	bed.Mentions(t, typed(t, sh, "kubectl hstage apply -f shop/"), "created Deployment shop/web")
	_, err := c.Typed.AppsV1().Deployments("shop").Get(t.Context(), "web", metav1.GetOptions{})
	bed.Must(t, err)
	bed.Mentions(t, typed(t, sh, "cat ~/.krew/store/hstage/*/LICENSE"), "Apache License")

	caveat := strings.Join(regexp.MustCompile(`(mkdir|ln) -.*\n`).FindAllString(said, -1), "")
	bed.Equal(t, "Krew's caveat", caveat, manual(t, "Shell completion"))
	typed(t, sh, caveat)
	sh.PrependPath(filepath.Join(sh.Home, ".local", "bin"))
	bed.Mentions(t, typed(t, sh, "kubectl __complete hstage apply -n sh"), "shop")
}

func collectionFromTarball(t *testing.T, dist, version string) {
	t.Helper()
	for _, suffix := range []string{"", "-2.16"} {
		sh := ansibleShell(t, suffix)
		sh.Link("dist", dist)
		bed.Mentions(t, typed(t, sh, manual(t, "The Ansible collection")), "hstage.hcloud:"+version[1:]+" was installed")
		runsTheExample(t, sh)
	}
}

func collectionForGalaxy(t *testing.T, dist, version, installed string) {
	t.Helper()
	const limit = 20_000_000
	if size := len(read(t, dist, "galaxy", "hstage-hcloud-"+version[1:]+".tar.gz")); size > limit {
		t.Errorf("the tarball has %d bytes, and Galaxy takes %d", size, limit)
	}
	sh := ansibleShell(t, "")
	sh.Link("dist", dist)
	typed(t, sh, manual(t, "For Galaxy"))
	sh.PrependPath(installed)
	runsTheExample(t, sh)

	sh.Write("old.yml", "plugin: netgo-hcloud\nstage: demo\n")
	bed.Mentions(t, typed(t, sh, "ANSIBLE_INVENTORY_PLUGINS=~/.ansible/collections/ansible_collections/hstage/hcloud/plugins/netgo "+
		"ansible-inventory -i old.yml --graph"), "demo-node-1")
}

func collectionFromGit(t *testing.T, url, installed string) {
	t.Helper()
	for _, suffix := range []string{"", "-2.16"} {
		sh := ansibleShell(t, suffix)
		sh.Env = append(sh.Env, "REPOSITORY="+url)
		typed(t, sh, manual(t, "From git"))
		bare := sh.Run("sh", "-c", "ansible-playbook -i /dev/null stage/site.yml -e state=absent")
		bed.Mentions(t, bare.Stdout, "hcloud-server is neither in", "make install", "failed=1")
		sh.PrependPath(installed)
		runsTheExample(t, sh)
	}
}

// ansibleShell has one core's programs under their plain names, and a copy of examples/stage.
func ansibleShell(t *testing.T, suffix string) *bed.Shell {
	t.Helper()
	sh := newShell(t)
	sh.Env = append(sh.Env, "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=0", "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH=0")
	for _, program := range []string{"ansible-galaxy", "ansible-inventory", "ansible-playbook"} {
		sh.Link("core/"+program, bed.Tool(t, program+suffix))
	}
	sh.PrependPath(filepath.Join(sh.Dir, "core"))
	bed.Must(t, os.CopyFS(filepath.Join(sh.Dir, "stage"), os.DirFS(bed.Repo(t, "examples", "stage"))))
	return sh
}

func runsTheExample(t *testing.T, sh *bed.Shell) {
	t.Helper()
	cloud := simtest.Start(t, sim.Options{}, sim.SSHKey{Name: "ops"})
	c := cluster.Shared(t)
	namespace := c.Namespace(t)
	sh.Env = append(append(sh.Env, cloud.Env()...), "KUBECONFIG="+c.Kubeconfig)
	sh.Write("stage/kube.yml", `- hosts: localhost
  gather_facts: false
  tasks:
    - hstage.hcloud.kube_setup:
        definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: installed, namespace: `+namespace+`}}
`)
	out := sh.MustRun("sh", "-ec", "cd stage; ansible-playbook site.yml kube.yml; ansible-inventory --graph kube_node")
	bed.Mentions(t, out.Stdout, "changed=2", "@kube_node: |--demo-node-1 |--demo-node-2")
	bed.Equal(t, "stderr", out.Stderr, "")
	bed.Equal(t, "the control plane's address", cloud.Server("demo-control-1").PrivateNet[0].IP.String(), "10.0.0.2")
	_, err := c.Typed.CoreV1().ConfigMaps(namespace).Get(t.Context(), "installed", metav1.GetOptions{})
	bed.Must(t, err)
}
