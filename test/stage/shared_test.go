//go:build unix

package stage_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
	"github.com/hstage/hstage/test/bed/wire"
)

func TestAPreviewLeavesWhatAnotherHasToo(t *testing.T) {
	o := newPreviews(t, "48h")
	roles := func(name string) int {
		return len(must(o.Typed.RbacV1().ClusterRoles().List(t.Context(), metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()})).Items)
	}
	o.run(0, "up --yes --stage pr-1")
	o.run(0, "up --yes --stage pr-2")
	o.run(0, "up --detailed-exitcode --stage pr-2")
	bed.Equal(t, "writes of a run that changes nothing", len(o.proxy.TakeWrites()), 0)

	// A run that changes nothing notes a further one too.
	o.Write("shop.yaml", clusterWide+"---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: later}}")
	o.run(0, "up --yes --stage pr-1")
	o.run(0, "up --detailed-exitcode --stage pr-2")
	o.Write("shop.yaml", clusterWide)
	bed.Mentions(t, o.run(0, "up --yes --allow-delete --stage pr-1").Stdout, "not pruned: the stage pr-2 has it too")
	bed.Equal(t, "while pr-2 has it", roles("later"), 1)
	o.run(0, "up --yes --stage pr-2")
	o.run(0, "up --yes --allow-delete --stage pr-1")
	bed.Equal(t, "once no stage has it", roles("later"), 0)

	o.run(0, "down --yes --allow-data-loss --stage pr-1")
	bed.Equal(t, "the role, and which namespaces go", []any{roles("shop:a,b"), o.isGoing("pr-1"), o.isGoing("common")}, []any{1, true, false})
	o.run(0, "plan --detailed-exitcode --stage pr-2")

	o.run(0, "up --yes --adopt --stage pr-3")
	o.run(0, "down --yes --allow-data-loss --stage pr-3")
	bed.Equal(t, "after one that adopted it has gone", roles("shop:a,b"), 1)
	o.run(0, "down --yes --allow-data-loss --stage pr-2")
	bed.Equal(t, "after the last", []any{roles("shop:a,b"), o.isGoing("common")}, []any{0, true})
}

const onlyARole = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: shop}}"

func TestAStageWithNoObjectOfItsOwnSharesToo(t *testing.T) {
	o := newOperator(t, cluster.NewWithoutControllers, "kubernetes: {context: dev, manifests: [shop.yaml]}\nstages: {pr-*: {ttl: 48h}}\n")
	o.Write("shop.yaml", onlyARole)
	o.run(0, "up --yes --stage pr-1")
	o.run(0, "up --yes --stage pr-2")
	o.run(0, "down --yes --stage pr-1")
	o.run(0, "plan --detailed-exitcode --stage pr-2")
}

func TestASharedObjectOutlivesItsFirstStageAndOneThatAdoptedIt(t *testing.T) {
	o := newPreviews(t, "48h")
	o.Write("shop.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: common, namespace: pr-1}}")
	o.run(0, "up --yes --stage pr-1")
	o.run(0, "up --yes --adopt --stage pr-2")
	o.run(0, "down --yes --stage pr-2")
	o.run(0, "up --yes --stage pr-3")
	o.run(0, "down --yes --stage pr-1")
	bed.Equal(t, "it exists, and its namespace goes", []bool{o.hasConfigMap("pr-1", "common"), o.isGoing("pr-1")}, []bool{true, false})
}

func TestANamespaceStaysWhileAnotherStageHasAnObjectInIt(t *testing.T) {
	for _, up := range []string{"up --yes --stage pr-2", "up --yes --adopt --stage pr-2"} {
		t.Run(up, func(t *testing.T) {
			o := newPreviews(t, "48h")
			o.Write("shop.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: common, namespace: pr-1}}")
			o.run(0, "up --yes --stage pr-1")
			o.run(0, up)
			for range 2 {
				bed.Mentions(t, o.run(0, "down --yes --allow-data-loss --stage pr-1").Stdout, "of the set pr-2")
				bed.Equal(t, "it goes", o.isGoing("pr-1"), false)
			}
			o.run(0, "down --yes --stage pr-2")
			o.run(0, "down --yes --stage pr-1")
			bed.Equal(t, "it goes once it is empty", o.isGoing("pr-1"), true)
		})
	}
}

func TestACRDStaysWhileAnotherStageHasAnObjectOfIt(t *testing.T) {
	const cart = "{apiVersion: example.com/v1, kind: Cart, metadata: {name: one}}"
	o := newPreviews(t, "48h")
	o.Write("shop.yaml", cart+`
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: carts.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Cart, plural: carts}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`)
	o.run(0, "up --yes --stage pr-1")
	o.Write("shop.yaml", cart)
	o.run(0, "up --yes --stage pr-2")
	bed.Mentions(t, o.run(0, "down --yes --allow-data-loss --stage pr-1").Stdout, "of the set pr-2")
	o.run(0, "plan --detailed-exitcode --stage pr-2")
}

func TestANamespaceStaysWhileItHoldsWhatAnotherStageHasKept(t *testing.T) {
	o := newPreviews(t, "48h")
	o.Write("shop.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: common, namespace: pr-1, annotations: {hstage/keep: 'true'}}}")
	o.run(0, "up --yes --stage pr-1")
	o.run(0, "up --yes --stage pr-2")
	o.run(0, "down --yes --stage pr-1")
	o.run(0, "down --yes --stage pr-2")
	bed.Mentions(t, o.run(0, "down --yes --allow-data-loss --stage pr-1").Stdout, "of the set pr-2")
	bed.Equal(t, "it goes", o.isGoing("pr-1"), false)
}

func TestAStageThatHasHandedOverItsObjectsHoldsNoNamespace(t *testing.T) {
	o := newPreviews(t, "48h")
	o.Write("shop.yaml", `{apiVersion: v1, kind: Namespace, metadata: {name: data}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: common, namespace: data}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, annotations: {hstage/keep: 'true'}}}`)
	o.run(0, "up --yes --stage pr-1")
	o.run(0, "up --yes --stage pr-2")
	o.run(0, "down --yes --stage pr-1")
	o.run(0, "down --yes --allow-data-loss --stage pr-2")
	bed.Equal(t, "it goes", o.isGoing("data"), true)
}

func TestAnEmptySetHoldsNoNamespace(t *testing.T) {
	o := newPreviews(t, "48h")
	o.run(0, "up --yes --stage pr-1")
	o.Write("extra.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra, namespace: common}}")
	o.run(0, "apply --context dev -n common -f extra.yaml --prune --applyset extra")
	bed.Mentions(t, o.run(0, "down --yes --allow-data-loss --stage pr-1").Stdout, "it holds ConfigMap common/extra, of the set extra")
	o.run(0, "delete --context dev -f extra.yaml")
	o.run(0, "down --yes --allow-data-loss --stage pr-1")
	bed.Equal(t, "it goes", o.isGoing("common"), true)
}

// newSharedIngress returns two stages that have one Ingress, whose Secret only pr-1 has, and pr-1's manifests.
func newSharedIngress(t *testing.T) (*operator, string) {
	t.Helper()
	const ingress = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop, namespace: default},
  spec: {tls: [{secretName: cert}], defaultBackend: {service: {name: shop, port: {number: 80}}}}}`
	const both = ingress + "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: cert, namespace: default}}"
	o := newPreviews(t, "48h")
	o.Write("shop.yaml", both)
	o.run(0, "up --yes --stage pr-1")
	o.Write("shop.yaml", ingress)
	o.run(0, "up --yes --stage pr-2")
	return o, both
}

func TestUpPrunesWhatASharedObjectNoLongerUses(t *testing.T) {
	o, manifests := newSharedIngress(t)
	o.Write("shop.yaml", strings.ReplaceAll(manifests, "cert", "renewed"))
	bed.Mentions(t, o.run(0, "up --yes --allow-delete --stage pr-1").Stdout, "deleted Secret default/cert")
}

func TestDownKeepsWhatASharedObjectUses(t *testing.T) {
	o, _ := newSharedIngress(t)
	for range 3 {
		bed.Mentions(t, o.run(0, "down --yes --stage pr-1").Stdout, "Ingress default/shop still uses it")
		must(o.Typed.CoreV1().Secrets("default").Get(t.Context(), "cert", get))
	}
	o.run(0, "down --yes --stage pr-2")
	bed.Mentions(t, o.run(0, "down --yes --stage pr-1").Stdout, "deleted Secret default/cert")
}

func TestANamespaceStaysWhileItHoldsTheParentOfAnotherSet(t *testing.T) {
	o := newPreviews(t, "48h")
	o.run(0, "up --yes --stage pr-1")
	o.Write("extra.yaml", onlyARole)
	o.Write("extra-stage.yaml", "{stage: extra, kubernetes: {context: dev, namespace: common, manifests: [extra.yaml]}}")
	for _, other := range [][2]string{
		{"apply --context dev -n common -f extra.yaml --prune --applyset extra", "delete --context dev -n common --applyset extra"},
		{"up --yes -f extra-stage.yaml", "down --yes -f extra-stage.yaml"},
	} {
		o.run(0, other[0])
		bed.Mentions(t, o.run(0, "down --yes --allow-data-loss --stage pr-1").Stdout, "it holds Secret common/extra, of the set extra")
		bed.Mentions(t, o.run(0, other[1]).Stdout, "deleted ClusterRole shop")
	}
	o.run(0, "down --yes --allow-data-loss --stage pr-1")
	bed.Equal(t, "it goes", o.isGoing("common"), true)
}

func TestAForbiddenListOfAnotherSetKeepsOnlyANamespaceThatMayHoldIt(t *testing.T) {
	o := newPreviews(t, "48h")
	o.run(0, "up --yes --stage pr-1")
	o.Write("extra.yaml", `{apiVersion: v1, kind: ServiceAccount, metadata: {name: extra, namespace: common}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: extra}, value: 1}`)
	o.Write("extra-stage.yaml", "{stage: extra, kubernetes: {context: dev, manifests: [extra.yaml]}}")
	o.run(0, "up --yes -f extra-stage.yaml")
	bed.Must(t, o.Typed.CoreV1().ServiceAccounts("common").Delete(t.Context(), "extra", metav1.DeleteOptions{}))

	o.forbid("/api/v1/namespaces/common/serviceaccounts")
	bed.Mentions(t, o.run(0, "down --yes --allow-data-loss --stage pr-1").Stdout, "the set extra may need it")
	bed.Equal(t, "its ConfigMap exists, and the namespace goes", []bool{o.hasConfigMap("pr-1", "flags"), o.isGoing("common")}, []bool{false, false})

	o.forbid("/apis/scheduling.k8s.io/v1/priorityclasses")
	o.run(0, "down --yes --allow-data-loss --stage pr-1")
	bed.Equal(t, "it goes", o.isGoing("common"), true)
}

// forbid sends the requests for a path as a user without rights.
func (o *operator) forbid(path string) {
	o.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Path == path {
			r.Header.Set("Impersonate-User", "nobody")
		}
		server.ServeHTTP(w, r)
	})
}

// overtakeDown runs pr-1's down, and its up once that has begun.
func (o *operator) overtakeDown() {
	o.t.Helper()
	o.Write("shop.yaml", clusterWide+"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: fresh}}")
	var begun, overtaken atomic.Bool
	o.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/secrets/pr-1") && r.URL.Query().Has("force") && !r.URL.Query().Has("dryRun") {
			begun.Store(true)
		} else if begun.Load() && strings.HasSuffix(r.URL.Path, "/configmaps") && !overtaken.Swap(true) {
			if err := o.Command(o.hstage, "up", "--yes", "--stage", "pr-1").Run(); err != nil {
				o.t.Error(err)
			}
		}
		server.ServeHTTP(w, r)
	})
	bed.Mentions(o.t, o.run(0, "down --yes --stage pr-1").Stderr, "has overtaken this one")
}

func TestAnOvertakenDownMovesNoSharedObject(t *testing.T) {
	o := newPreviews(t, "48h")
	o.run(0, "up --yes --stage pr-1")
	o.run(0, "up --yes --stage pr-2")
	o.overtakeDown()
	bed.Omits(t, o.run(0, "plan --detailed-exitcode --stage pr-1").Stdout, "skipped")
}

func TestAnOvertakenDownKeepsTheNamespaceThoughNoOtherMemberWasLeft(t *testing.T) {
	o, w := newPreviews(t, "48h"), wire.New(t)
	o.Write("shop.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}}")
	o.run(0, "up --yes --stage pr-1")
	o.proxy.Intercept(w.Carry)
	w.Kill(wire.Step{Request: "DELETE /api/v1/namespaces/pr-1/configmaps/flags", Nth: 1}, o.Command(o.hstage, "down", "--yes", "--stage", "pr-1"))
	o.overtakeDown()
	bed.Equal(t, "it goes", o.isGoing("pr-1"), false)
}

func TestASetStaysIfAnUpComesWhileItsMembersAreDeleted(t *testing.T) {
	o := newPreviews(t, "48h")
	o.Write("shop.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}}")
	o.run(0, "up --yes --stage pr-1")
	o.Write("shop.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: fresh}}")
	var overtaken atomic.Bool
	o.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(w, r)
		if r.Method == http.MethodDelete && !r.URL.Query().Has("dryRun") && !overtaken.Swap(true) {
			if err := o.Command(o.hstage, "up", "--yes", "--stage", "pr-1").Run(); err != nil {
				t.Error(err)
			}
		}
	})
	bed.Mentions(t, o.run(0, "down --yes --stage pr-1").Stderr, "has overtaken this one")
	bed.Equal(t, "its namespace goes", o.isGoing("pr-1"), false)
	o.run(0, "plan --detailed-exitcode --stage pr-1")
}

func TestALostReplyIsNotTakenForAnotherRun(t *testing.T) {
	o := newPreviews(t, "48h")
	o.Write("shop.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}}")
	o.run(0, "up --yes --stage pr-1")
	var deleted, lost atomic.Bool
	o.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodDelete && !r.URL.Query().Has("dryRun") {
			deleted.Store(true)
		} else if deleted.Load() && r.Method == http.MethodPatch && !lost.Swap(true) {
			wire.Passing["lost reply"](w, r, server)
			return
		}
		server.ServeHTTP(w, r)
	})
	bed.Omits(t, o.run(0, "down --yes --stage pr-1").Stderr, "overtaken")
	bed.Equal(t, "a reply was lost, and the namespace goes", []bool{lost.Load(), o.isGoing("pr-1")}, []bool{true, true})
}

func TestAPlanShowsThatAFailedDownHasGivenUpSharedObjects(t *testing.T) {
	o := newPreviews(t, "48h")
	o.Write("shop.yaml", onlyARole+"\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: own}}")
	o.run(0, "up --yes --stage pr-1")
	o.run(0, "up --yes --stage pr-2")
	var refused atomic.Bool
	o.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodDelete && !r.URL.Query().Has("dryRun") && !refused.Swap(true) {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		server.ServeHTTP(w, r)
	})
	o.fail("down --yes --stage pr-2")
	bed.Mentions(t, o.run(2, "plan --detailed-exitcode --stage pr-2").Stdout, "other stages keep objects for this one again")
	bed.Mentions(t, o.run(2, "up --yes --detailed-exitcode --stage pr-2").Stdout, "1 updated")
	o.run(0, "plan --detailed-exitcode --stage pr-2")
	bed.Mentions(t, o.run(0, "down --yes --stage pr-1").Stdout, "the stage pr-2 has it too, and gets it")
}

func TestAStageWhoseSetStaysNeedsNoSharedObject(t *testing.T) {
	for _, order := range [][2]string{{"pr-1", "pr-2"}, {"pr-2", "pr-1"}} {
		t.Run(order[0], func(t *testing.T) {
			o := newPreviews(t, "48h")
			o.Write("shop.yaml", onlyARole+"\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, annotations: {hstage/keep: 'true'}}}")
			o.run(0, "up --yes --stage pr-1")
			o.run(0, "up --yes --stage pr-2")
			o.proxy.TakeWrites()
			bed.Mentions(t, o.run(1, "down --stage "+order[0]).Stderr, "the plan needs --yes")
			bed.Equal(t, "writes without consent", len(o.proxy.TakeWrites()), 0)

			bed.Mentions(t, o.run(0, "down --yes --stage "+order[0]).Stdout, "other stages no longer keep objects for this one")
			o.proxy.TakeWrites()
			o.run(2, "down --detailed-exitcode --stage "+order[0]) // the kept object is skipped
			bed.Equal(t, "writes of a second down", len(o.proxy.TakeWrites()), 0)
			bed.Mentions(t, o.run(0, "down --yes --stage "+order[1]).Stdout, "deleted ClusterRole shop")
		})
	}
}

func TestAStageThatIsGoingDownGetsNoSharedObject(t *testing.T) {
	for _, meanwhile := range []struct{ of, request, other, failure string }{
		{"pr-2", "DELETE /api/v1/namespaces/pr-2", "pr-1", ""},
		{"pr-1", "PATCH /apis/rbac.authorization.k8s.io/v1/clusterroles/shop", "pr-2", "that stage no longer has it; run this again"},
	} {
		t.Run(meanwhile.of, func(t *testing.T) {
			o := newPreviews(t, "48h")
			o.Write("shop.yaml", onlyARole)
			o.run(0, "up --yes --stage pr-1")
			o.run(0, "up --yes --stage pr-2")
			var overlapped atomic.Bool
			o.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if r.Method+" "+r.URL.Path == meanwhile.request && !r.URL.Query().Has("dryRun") && !overlapped.Swap(true) {
					if err := o.Command(o.hstage, "down", "--yes", "--stage", meanwhile.other).Run(); err != nil {
						t.Error(err)
					}
				}
				server.ServeHTTP(w, r)
			})
			if meanwhile.failure != "" { // its plan did not delete the role
				bed.Mentions(t, o.fail("down --yes --stage "+meanwhile.of).Stderr, meanwhile.failure)
			}
			o.run(0, "down --yes --stage "+meanwhile.of)
			_, err := o.Typed.RbacV1().ClusterRoles().Get(t.Context(), "shop", get)
			bed.Equal(t, "the runs overlapped, and the role has gone", []bool{overlapped.Load(), apierrors.IsNotFound(err)}, []bool{true, true})
		})
	}
}

func TestAUserWhoCannotSeeOtherStagesDeletesNothingClusterWideUnasked(t *testing.T) {
	o := newPreviews(t, "48h")
	o.Write("shop.yaml", onlyARole)
	o.run(0, "up --yes --stage pr-1")
	o.forbid("/api/v1/secrets")
	bed.Mentions(t, o.run(0, "down --yes --stage pr-1").Stdout, "another stage may have it too")
	must(o.Typed.RbacV1().ClusterRoles().Get(t.Context(), "shop", get))
	bed.Mentions(t, o.run(0, "down --yes --allow-data-loss --stage pr-1").Stdout, "deleted ClusterRole shop")
}
