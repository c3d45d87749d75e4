package apply_test

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply"
	"github.com/hstage/hstage/pkg/kube/internal/manifest"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

const (
	admin, reader = "", "reader"

	flags = `{apiVersion: v1, kind: ConfigMap, metadata: {name: flags}, data: {a: x, b: z, empty: "", none: null}}`
	login = `{apiVersion: v1, kind: Secret, metadata: {name: login}, type: Opaque, stringData: {user: marker-1, password: marker-2, empty: ""}}`
	web   = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, annotations: {}}, spec: {replicas: 2, strategy: {}, selector: {matchLabels: {app: web}},
  template: {metadata: {creationTimestamp: null, labels: {app: web, tier: a}, annotations: {}}, spec: {hostNetwork: false, nodeSelector: {}, tolerations: [], dnsPolicy: "",
    volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: t}}]}}, {name: w, emptyDir: {sizeLimit: 1024Mi}}],
    containers: [{name: main, image: "web:1", imagePullPolicy: IfNotPresent, args: [a, b], ports: [{containerPort: 80}], readinessProbe: {httpGet: {port: 80}, timeoutSeconds: 0},
      env: [{name: A, value: ""}, {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], resources: {limits: {cpu: 0.5, memory: 1e9}, requests: null}}]}}}}`
	service = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, clusterIP: "", selector: {app: web, tier: a}, ports: [{port: 80, targetPort: 80}]}}`
	job     = `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {suspend: true, backoffLimit: 2,
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: "job:1", resources: {limits: {cpu: 0.5}}, tty: false}]}}}}`
	db = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: "db:1"}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 0.5Gi}}}, status: {}}]}}`
	binding = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b}, roleRef: {kind: Role, name: one}, subjects: [{kind: User, name: reader}]}`
	limits  = `{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, max: {cpu: 0.5}, min: {memory: 1Mi}}]}}`
	policy  = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p}, spec: {podSelector: {}, ingress: [], egress: [{ports: [{port: 53}]}]}}`
	pod     = `{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {tolerations: [{key: a, operator: Exists}], containers: [{name: main, image: "pod:1", resources: {limits: {cpu: 0.5}}}]}}`
	hpa     = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`
	route   = `{apiVersion: example.com/v1, kind: Route, metadata: {name: r}, spec: {note: null, rules: [{to: a, path: /a}]}}`
	routes  = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: routes.example.com}, spec: {group: example.com, scope: Namespaced,
  preserveUnknownFields: false, names: {kind: Route, plural: routes}, versions: [{name: v1, served: true, storage: true, deprecated: false, schema: {openAPIV3Schema: {type: object,
    required: [], properties: {spec: {type: object, nullable: false, properties: {note: {type: string}, rules: {type: array, items: {type: object,
      properties: {to: {type: string}, path: {type: string}, weight: {type: integer, default: 1, minimum: 0}}}}}}}}}}]}}`

	replaced  = "metadata: {annotations: {hstage/strategy: create_or_replace}, "
	recreated = "metadata: {annotations: {hstage/strategy: create_or_force_replace}, "
)

func docs(manifests ...string) string { return strings.Join(manifests, "\n---\n") }

func with(text, old, replacement string) string {
	if !strings.Contains(text, old) {
		panic("no " + old + " in " + text)
	}
	return strings.Replace(text, old, replacement, 1)
}

// scene is a namespace in a cluster where the user "reader" may get and list everything.
type scene struct {
	*testing.T
	proxy *cluster.Proxy
	shell *bed.Shell
}

func clusterWithReader(t *testing.T) *cluster.Cluster {
	t.Helper()
	c := cluster.NewWithoutControllers(t)
	s := newScene(t, c)
	s.kubectl("create clusterrole reader --verb=get,list --resource=*.*")
	s.kubectl("create clusterrolebinding reader --clusterrole=reader --user=reader")
	s.run(admin, routes, apply.Options{})
	cluster.Eventually(t, "the reader to see the CRD's schema", func() bool {
		return s.shell.Run("kubectl", "explain", "routes", "--as=reader").Code == 0 && s.shell.Run("kubectl", "get", "routes", "--as=reader").Code == 0
	})
	return c
}

func newScene(t *testing.T, c *cluster.Cluster) scene {
	t.Helper()
	proxy := c.Proxy(t, c.Namespace(t))
	return scene{t, proxy, bed.NewShell(t, "KUBECONFIG="+proxy.Kubeconfig)}
}

func (s scene) kubectl(line string) { s.shell.MustRun("kubectl", strings.Fields(line)...) }

// run fails the test on an error, unless that is an object's in a dry run.
func (s scene) run(user, manifests string, options apply.Options) apply.Report {
	s.Helper()
	connection := genericclioptions.NewConfigFlags(false)
	connection.KubeConfig, connection.Impersonate = &s.proxy.Kubeconfig, &user
	client, err := api.Connect(connection)
	bed.Must(s, err)
	objects, err := manifest.Load(s.Context(), manifest.Input{Paths: []string{"-"}, Stdin: strings.NewReader(manifests)})
	bed.Must(s, err)
	s.proxy.Take()
	report, err := apply.Run(s.Context(), client, objects, options)
	if writes := s.proxy.TakeWrites(); options.DryRun && len(writes) > 0 {
		s.Errorf("a dry run wrote %v", writes)
	}
	if !options.DryRun || len(report.Results) == 0 {
		bed.Must(s, err)
	}
	return report
}

func actions(report apply.Report) string {
	var all []string
	for _, result := range report.Results {
		all = append(all, string(result.Action))
	}
	return strings.Join(all, " ")
}

func id(report apply.Report) string { return hex.EncodeToString(report.Fingerprint()) }

func TestAReaderAndAnAdministratorFindTheSameDrift(t *testing.T) {
	c := clusterWithReader(t)
	frozen := with(with(flags, " data:", " immutable: true, data:"), "metadata: {", recreated)
	for name, drift := range map[string]struct {
		applied, created string // by hstage, and by kubectl
		kubectl          string
		manifests        string // by default those that were applied or created
		set              string
		want             string
	}{
		"nothing":                      {applied: docs(flags, login, web, service, job, db, binding, limits, policy), want: "unchanged" + strings.Repeat(" unchanged", 8)},
		"nothing in a set":             {applied: docs(flags, web), set: "shop", want: "unchanged unchanged"},
		"nothing in a Pod":             {applied: docs(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}`, pod), want: "unchanged unchanged"},
		"nothing in a CRD":             {manifests: routes, want: "unchanged"},
		"nothing in a custom object":   {applied: route, want: "unchanged"},
		"nothing in kubectl's objects": {created: docs(login, web, service, job, db, binding, limits, policy, route), want: "unchanged" + strings.Repeat(" unchanged", 8)},
		"another spelling":             {applied: web, manifests: with(web, "0.5", "500m"), want: "unchanged"},
		"a default is dropped":         {applied: docs(web, service, login), manifests: docs(with(web, "imagePullPolicy: IfNotPresent,", ""), with(service, ", targetPort: 80", ""), with(login, "type: Opaque,", "")), want: "unchanged unchanged unchanged"},
		"a key is added by hand":       {applied: web, kubectl: "set env deploy/web C=c", want: "unchanged"},
		"an HPA has scaled":            {applied: docs(web, hpa), kubectl: "scale deploy/web --replicas=5", want: "unchanged unchanged"},

		"a new object":                    {manifests: docs(flags, login, web), want: "created created created"},
		"a new Namespace":                 {manifests: docs(`{apiVersion: v1, kind: Namespace, metadata: {name: new}}`, with(flags, "metadata: {", "metadata: {namespace: new, ")), want: "created created"},
		"a missing Namespace":             {manifests: with(flags, "metadata: {", "metadata: {namespace: missing, "), want: "failed"},
		"a deleted object":                {applied: docs(flags, web), kubectl: "delete cm/flags", want: "created unchanged"},
		"an edit":                         {applied: web, kubectl: "set image deploy/web main=web:2", want: "updated"},
		"an edited quantity":              {applied: web, kubectl: "set resources deploy/web --limits=cpu=2", want: "updated"},
		"an edit of an empty value":       {applied: web, kubectl: "set env deploy/web A=a", want: "updated"},
		"an edited Secret":                {applied: login, kubectl: `patch secret/login -p {"stringData":{"user":"marker-3"}}`, want: "updated"},
		"an edited default":               {applied: route, kubectl: `patch route/r --type=json -p [{"op":"add","path":"/spec/rules/0/weight","value":5}]`, want: "updated"},
		"a scale":                         {applied: web, kubectl: "scale deploy/web --replicas=5", want: "updated"},
		"a key is removed by hand":        {applied: flags, kubectl: `patch cm/flags -p {"data":{"a":null}}`, want: "updated"},
		"a replace drops a hand edit":     {applied: with(flags, "metadata: {", replaced), kubectl: "label cm/flags a=b", want: "updated"},
		"keys leave the manifests":        {applied: docs(flags, login, service), manifests: docs(with(flags, "a: x,", ""), with(login, `, empty: ""`, ""), with(service, ", tier: a", "")), want: "updated updated updated"},
		"an argument leaves":              {applied: web, manifests: with(web, "[a, b]", "[a]"), want: "updated"},
		"a key leaves a custom object":    {applied: route, manifests: with(route, ", path: /a", ""), want: "updated"},
		"a bound leaves a CRD":            {manifests: with(routes, ", minimum: 0", ""), want: "updated"},
		"a value becomes empty":           {applied: with(web, "hostNetwork: false", "hostNetwork: true"), manifests: web, want: "updated"},
		"a default's value comes back":    {applied: web, manifests: with(web, "replicas: 2,", ""), want: "updated"},
		"a Job's limit":                   {applied: job, manifests: with(job, "backoffLimit: 2", "backoffLimit: 3"), want: "updated"},
		"a StatefulSet's image":           {applied: db, manifests: with(db, "db:1", "db:2"), want: "updated"},
		"objects join a set":              {created: flags, set: "shop", want: "updated"},
		"an object leaves the set":        {applied: docs(flags, login), manifests: flags, set: "shop", want: "unchanged deleted"},
		"a Job's template":                {applied: job, manifests: with(job, "job:1", "job:2"), want: "recreated"},
		"a claim template":                {applied: db, manifests: with(db, "0.5Gi", "1Gi"), want: "recreated"},
		"the role of the reader":          {applied: binding, manifests: with(binding, "name: one", "name: two"), want: "recreated"},
		"an immutable ConfigMap":          {applied: frozen, manifests: with(frozen, "a: x", "a: new"), want: "recreated"},
		"a selector":                      {applied: web, manifests: with(with(web, "{app: web}", "{tier: a}"), "annotations: {}", "annotations: {hstage/strategy: create_or_force_replace}"), want: "recreated"},
		"a selector, without a recreate":  {applied: web, manifests: with(web, "{app: web}", "{tier: a}"), want: "failed"},
		"an object that is never written": {applied: with(flags, "metadata: {", "metadata: {annotations: {hstage/strategy: create_or_nothing}, "), kubectl: `patch cm/flags -p {"data":{"a":"e"}}`, want: "skipped"},
	} {
		t.Run(name, func(t *testing.T) {
			s, preview := newScene(t, c), apply.Options{DryRun: true, ApplySet: drift.set}
			var clean string
			if drift.applied != "" {
				s.run(admin, drift.applied, apply.Options{ApplySet: drift.set})
				clean = id(s.run(admin, drift.applied, preview))
			}
			if drift.created != "" {
				s.kubectl("apply -f " + s.shell.Write("created.yaml", drift.created))
			}
			if drift.kubectl != "" {
				s.kubectl(drift.kubectl)
			}
			manifests := cmp.Or(drift.manifests, drift.applied, drift.created)
			checked, compared := s.run(admin, manifests, preview), s.run(reader, manifests, preview)
			bed.Equal(t, "the administrator's actions", actions(checked), drift.want)
			bed.Equal(t, "the reader's actions", actions(compared), drift.want)
			bed.Equal(t, "the reader's fingerprint", id(compared), id(checked))
			if checked.Changed() && (id(checked) == clean || !slices.Contains(compared.Warnings, apply.NotChecked)) {
				t.Errorf("a change with the fingerprint %s after %s, and the warnings %q", id(checked), clean, compared.Warnings)
			}
			bed.Equal(t, "the administrator is warned", slices.Contains(checked.Warnings, apply.NotChecked), false)
		})
	}
}

func TestAReaderIsToldThatAnUpdateMayBeARecreate(t *testing.T) {
	s := newScene(t, clusterWithReader(t))
	claim := with(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}`, "metadata: {", recreated)
	s.run(admin, claim, apply.Options{})
	smaller, preview := with(claim, "2Gi", "1Gi"), apply.Options{DryRun: true, AllowDataLoss: true}
	checked, compared := s.run(admin, smaller, preview), s.run(reader, smaller, preview)
	bed.Equal(t, "actions", actions(checked)+" "+actions(compared), "recreated updated")
	bed.Equal(t, "the reader's message", compared.Results[0].Message, "it is recreated if the server refuses the update")
	bed.Equal(t, "the reader's fingerprint", id(compared), id(checked))
}

func TestWhatAFingerprintCovers(t *testing.T) {
	s := newScene(t, clusterWithReader(t))
	s.run(admin, docs(flags, login, web, service), apply.Options{ApplySet: "shop"})
	changed := with(flags, "a: x", "a: new")
	of := func(manifests ...string) string {
		return id(s.run(reader, docs(manifests...), apply.Options{DryRun: true, ApplySet: "shop"}))
	}
	withPassword := func(value string) string {
		return of(with(flags, "a: x", "a: 'db "+value+"'"), with(login, "marker-2", value), with(with(login, "name: login", "name: new"), "marker-1", value), service,
			with(web, "annotations: {}}, spec: {host", fmt.Sprintf("annotations: {checksum/login: x%x}}, spec: {host", value)))
	}
	bed.Equal(t, "for another order", of(login, web, service, changed), of(changed, service, web, login))
	bed.Equal(t, "for another value of a Secret", withPassword("guess-1"), withPassword("guess-2"))

	seen := map[string]string{}
	for name, fingerprint := range map[string]string{
		"no change":         of(flags, login, web, service),
		"a value":           of(changed, login, web, service),
		"another value":     of(with(flags, "a: x", "a: other"), login, web, service),
		"a new object":      of(flags, login, web, service, job),
		"another new one":   of(flags, login, web, service, with(job, "job:1", "job:2")),
		"a prune":           of(flags, login, web),
		"another prune":     of(flags, login, service),
		"a Secret's key":    of(flags, with(login, "marker-1", "marker-3"), web, service),
		"another key of it": of(flags, with(login, "marker-2", "marker-3"), web, service),
	} {
		if other, twice := seen[fingerprint]; twice {
			t.Errorf("%s and %s have the same fingerprint", name, other)
		}
		seen[fingerprint] = name
	}
}

func TestAFingerprintCoversHooksAndRestarts(t *testing.T) {
	s := newScene(t, clusterWithReader(t))
	hook := with(with(flags, "name: flags", "name: hook"), "metadata: {", "metadata: {annotations: {helm.sh/hook: pre-upgrade}, ")
	reading := with(web, "name: main,", "name: main, envFrom: [{secretRef: {name: login}}],")
	s.run(admin, docs(login, reading, hook), apply.Options{})
	preview := apply.Options{DryRun: true, RestartOnConfig: true}
	changed := docs(with(login, "marker-2", "guess-1"), reading, hook)
	want := s.run(admin, changed, preview)
	bed.Equal(t, "the plan", want.Summary(), "1 created, 2 updated")
	bed.Equal(t, "for a reader", id(s.run(reader, changed, preview)), id(want))
	bed.Equal(t, "for another value of the Secret", id(s.run(reader, with(changed, "guess-1", "guess-2"), preview)), id(want))
	if id(s.run(reader, with(changed, "a: x", "a: other"), preview)) == id(want) {
		t.Error("another hook has the same fingerprint")
	}
}
