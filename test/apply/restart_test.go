package apply_test

import (
	"strings"
	"testing"

	"github.com/hstage/hstage/test/bed"
)

const (
	restart      = "--restart-on-config"
	restartedFor = "{.spec.template.metadata.annotations.hstage/restarted-for}"
)

// readers are a Deployment that reads a ConfigMap, a StatefulSet that reads a Secret, and a DaemonSet that only pulls with it.
func readers(flags, password string) string {
	return docs(configMap("flags", flags), secret("login", "password: "+password),
		deployment("image: web, envFrom: [{configMapRef: {name: flags}}]", ""),
		workload("StatefulSet", "db", "db", "image: db, env: [{name: P, valueFrom: {secretKeyRef: {name: login, key: password}}}]", ""),
		strings.Replace(workload("DaemonSet", "agent", "agent", "image: agent", ""), "containers:", "imagePullSecrets: [{name: login}], containers:", 1))
}

func readersActions(flags, login, web, db string) string {
	return flags + " ConfigMap/flags, " + login + " Secret/login, " + web + " Deployment/web, " + db + " StatefulSet/db, unchanged DaemonSet/agent"
}

func TestAWorkloadRestartsExactlyWhenItsConfigChanges(t *testing.T) {
	for _, strategy := range []string{"--strategy=default", "--strategy=classic"} {
		t.Run(strategy, func(t *testing.T) {
			u := newUser(t)
			reader := u.asReader()
			u.flags = []string{strategy}
			u.given(readers("a: x", "marker-1"))
			u.writesNothing(readers("a: x", "marker-1"), restart)

			u.readerAgrees(reader, u.run("apply", readers("a: z", "marker-1"), restart, "--dry-run"), readers("a: z", "marker-1"), restart)
			o := u.applies(readersActions("updated", "unchanged", "updated", "unchanged"), readers("a: z", "marker-1"), restart)
			u.contains(o.messages(), "restarted for ConfigMap $NS/flags")
			u.applies(readersActions("unchanged", "updated", "unchanged", "updated"), readers("a: z", "marker-2"), restart)
			u.applies(readersActions("updated", "unchanged", "updated", "unchanged"), readers("", "marker-2"), restart)

			labelled := strings.Replace(readers("", "marker-2"), "{name: flags}", "{name: flags, labels: {a: b}}", 1)
			u.applies(readersActions("updated", "unchanged", "unchanged", "unchanged"), labelled, restart)
			u.writesNothing(labelled) // turning it off restarts nothing either

			o = u.applies(readersActions("updated", "updated", "unchanged", "unchanged"), readers("a: x", "marker-3"))
			u.contains(o.Objects[0].Message, "Deployment $NS/web keeps the old values; --restart-on-config would restart it")
			u.contains(o.Objects[1].Message, "StatefulSet $NS/db keeps the old values")
			u.lacks(o.messages(), "agent")
			u.writesNothing(readers("a: x", "marker-3"), restart)

			u.kubectl("delete", "deploy/web")
			u.given(readers("a: x", "marker-3"))
			u.writesNothing(readers("a: x", "marker-3"), restart)
		})
	}
}

func TestARestartOutlivesARunThatDiesBetweenTheWrites(t *testing.T) {
	u := newUser(t)
	u.given(readers("a: x", "marker-1"), restart)
	u.killAt("PATCH", "/deployments/web", readers("a: z", "marker-1"), restart)
	u.has("cm/flags", "{.data.a}", "z")
	u.applies(readersActions("unchanged", "unchanged", "updated", "unchanged"), readers("a: z", "marker-1"), restart)
}

func TestWhatARestartStoresDoesNotDependOnTheSecret(t *testing.T) {
	u := newUser(t)
	u.given(readers("a: x", "marker-1"))
	diff := func(guess string) string {
		return u.hstage(t.Context(), readers("a: x", guess), "diff", "-f", "-", restart).Stdout
	}
	shown := diff("guess-1")
	bed.Equal(t, "the diff for another value", diff("guess-2"), shown)
	u.given(readers("a: x", "marker-2"), restart)
	u.contains(shown, "hstage/restarted-for: ", u.get("sts/db", restartedFor), u.get("secret/login", "{.metadata.annotations.hstage/restarts}"))
}

func TestAWorkloadRestartsAfterAConfigOfALaterWave(t *testing.T) {
	u := newUser(t)
	u.startNode()
	app := func(value string) string {
		return docs(deployment("image: web, envFrom: [{configMapRef: {name: flags, optional: true}}]", ""), inWave("1", configMap("flags", "a: "+value)))
	}
	u.given(app("x"))
	o := u.applies("unchanged Deployment/web, updated ConfigMap/flags, updated Deployment/web", app("z"), restart)
	u.contains(o.writes()[0].Path+" "+o.writes()[1].Path, "/configmaps/flags /apis/apps/")
}

func TestAWorkloadThatRollsAnywayIsNotNamed(t *testing.T) {
	u := newUser(t)
	u.given(readers("a: x", "marker-1"))
	o := u.run("apply", strings.Replace(readers("a: z", "marker-1"), "image: web", "image: web:2", 1))
	bed.Equal(t, "messages", strings.TrimSpace(o.messages()), "")
}
