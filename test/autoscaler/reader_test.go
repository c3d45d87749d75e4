package autoscaler_test

import (
	"testing"

	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/cluster"
)

func TestAReaderGetsTheDiffOfAnAdministrator(t *testing.T) {
	s := newStage(t)
	reader := "--as=" + s.namespace
	s.shell.MustRun("kubectl", "create", "clusterrole", s.namespace, "--verb=get,list", "--resource=*.*")
	s.shell.MustRun("kubectl", "create", "clusterrolebinding", s.namespace, "--clusterrole="+s.namespace, "--user="+s.namespace)
	cluster.Eventually(t, "the ClusterRole to count", func() bool { return s.shell.Run("kubectl", "get", "secrets", reader).Code == 0 })
	s.proxy.Take()
	s.assertHas(s.run(2, "diff", "--detailed-exitcode", reader).Stderr, "the server did not check")
	s.assertNoWrites()

	s.assertActions(firstApply)
	cluster.Eventually(t, "the revision, which would move one diff's lines", func() bool { return s.deployment().Annotations["deployment.kubernetes.io/revision"] != "" })
	s.proxy.Take()
	bed.Equal(t, "the diff of what is installed", s.run(0, "diff", "--detailed-exitcode", reader).Stdout, "")
	s.edit("max: 5", "max: 6", "tier: batch", "tier: night")
	bed.Equal(t, "the diff of a change", s.run(2, "diff", "--detailed-exitcode", reader).Stdout, s.run(2, "diff", "--detailed-exitcode").Stdout)
	s.assertNoWrites()
}
