package apply_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/hstage/hstage/test/bed"
)

func TestSetsListsTheSets(t *testing.T) {
	u := newUser(t)
	u.contains(u.hstage(t.Context(), "", "sets").Stderr, "no sets in the namespace $NS")
	u.given(docs(configMap("a", ""), service("ports: [{port: 80}], selector: {app: web}"), namespace("$NS-x")), prune, shop)
	u.given(configMap("b", ""), prune, "--applyset=other")
	u.kubectlWith(withMetadata(secret("kubectls", ""), "labels: {applyset.kubernetes.io/id: x}, annotations: {applyset.kubernetes.io/tooling: kubectl/v1}"), "create")

	written := u.get("secret/shop", "{.metadata.managedFields[0].time}")
	o := u.hstage(t.Context(), "", "sets")
	bed.Mentions(t, o.Stdout, "NAMESPACE NAME OBJECTS CHANGED", u.ns+" other 1 ", u.ns+" shop 3 "+written)
	u.lacks(o.Stdout, "kubectls")

	var listed struct {
		Sets []struct {
			Name    string
			Objects int
			Changed time.Time
		}
	}
	bed.Must(t, json.Unmarshal([]byte(u.hstage(t.Context(), "", "sets", "-o", "json").Stdout), &listed))
	bed.Equal(t, "the second set", []any{listed.Sets[1].Name, listed.Sets[1].Objects, listed.Sets[1].Changed.Format(time.RFC3339)}, []any{"shop", 3, written})
	bed.Mentions(t, u.hstage(t.Context(), "", "sets", "-A", "-n", "default").Stdout, u.ns+" shop 3")
}

func TestASetIsDeletedWithoutItsManifests(t *testing.T) {
	u := newUser(t)
	u.given(docs(configMap("c", ""), claim("accessModes: [ReadWriteOnce]")), prune, shop)
	u.given(configMap("other", ""))
	o := u.does("delete", "deleted ConfigMap/c, skipped PersistentVolumeClaim/data", "", shop)
	u.contains(o.messages(), "--allow-data-loss permits that")
	u.contains(o.Stderr, "warning: the set shop stays")
	u.does("delete", "deleted PersistentVolumeClaim/data, deleted Secret/shop", "", shop, "--allow-data-loss", "--wait")
	u.has("cm,pvc,secrets", "{.items[*].metadata.name}", "kube-root-ca.crt other")

	u.contains(u.does("delete", "", "", shop).Stderr, `warning: the namespace $NS has no set "shop"`)
	bed.Equal(t, "the exit code", u.run("delete", "", shop, "--ignore-not-found=false").Code, 1)
	u.contains(u.run("delete", configMap("other", ""), shop).Stderr, "it does not go with -f or -k")
}
