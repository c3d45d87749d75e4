package collection_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

// withEmptyProject also puts the token into the environment.
func (s *stage) withEmptyProject() {
	s.cloud = simtest.Start(s.t, sim.Options{Token: token, DedicatedIPs: []string{"203.0.113.9"}})
	s.Env = append(s.Env, s.cloud.Env()...)
}

// tasksOf writes a playbook with the tasks in one of pkg/module's files, for the modules of a collection.
func (s *stage) tasksOf(collection string, files ...string) string {
	s.t.Helper()
	var tasks []byte
	for _, file := range files {
		text, err := os.ReadFile(bed.Repo(s.t, "pkg", "module", file))
		bed.Must(s.t, err)
		tasks = append(tasks, text...)
	}
	s.Write("tasks.yml", strings.ReplaceAll(string(tasks), "hstage.hcloud.", collection+"."))
	return s.Write("all.yml", "[{hosts: localhost, gather_facts: false, tasks: [import_tasks: tasks.yml]}]")
}

func TestTheSwitchGivesTheOfficialResults(t *testing.T) {
	t.Parallel()
	times := regexp.MustCompile(`"(created|not_valid_before|not_valid_after)":"[^"]*"`)
	var results [2][]string
	var projects [2]simtest.Facts
	var both sync.WaitGroup
	for i, callbacks := range []string{"ansible.posix.json", "hstage.hcloud.switch"} {
		s := newStage(t, "")
		s.withEmptyProject()
		s.Env = append(s.Env, "ANSIBLE_CALLBACKS_ENABLED="+callbacks, "ANSIBLE_STDOUT_CALLBACK=ansible.posix.json")
		playbook := s.tasksOf("hetzner.hcloud", "examples.yml", "testdata/changes.yml")
		// This marks the point before the deletions.
		rewrite(t, filepath.Join(s.Dir, "tasks.yml"), `(?m)^- hetzner.hcloud.load_balancer_info:\n`, "$0- hetzner.hcloud.location_info: {id: 1}\n")
		s.cloud.After(func(r sim.Request) {
			if r.Path == "/locations/1" {
				projects[i] = s.cloud.Facts()
			}
		})
		both.Go(func() {
			var report struct {
				Plays []struct {
					Tasks []struct{ Hosts map[string]map[string]any }
				}
			}
			out := s.Run("ansible-playbook", playbook)
			if err := json.Unmarshal([]byte(out.Stdout), &report); err != nil || out.Code != 0 {
				t.Errorf("exit %d, %v: %s%s", out.Code, err, out.Stderr, out.Stdout[max(0, len(out.Stdout)-3000):])
				return
			}
			for _, task := range report.Plays[0].Tasks {
				result := task.Hosts["localhost"]
				if _, ours := result["changes"]; ours != (i == 1) && result["changed"] == true {
					t.Errorf("the wrong module ran: %v", result)
				}
				maps.DeleteFunc(result, func(key string, _ any) bool { return key != "changed" && !strings.HasPrefix(key, "hcloud_") })
				text, _ := json.Marshal(result)
				results[i] = append(results[i], times.ReplaceAllString(string(text), ""))
			}
			if left := s.cloud.Facts(); len(left) > 0 || len(projects[i]) == 0 {
				t.Errorf("the project had %v, and is left with %v", projects[i], left)
			}
		})
	}
	both.Wait()
	bed.Equal(t, "the projects", projects[1], projects[0])
	bed.Equal(t, "how many results", len(results[1]), len(results[0]))
	for i := range min(len(results[0]), len(results[1])) {
		bed.Equal(t, fmt.Sprint("the result of task ", i+1), results[1][i], results[0][i])
	}
}

func TestAPreviewFromNothing(t *testing.T) {
	onBothCores(t, func(t *testing.T, s *stage) {
		t.Helper()
		s.withEmptyProject()
		output := s.MustRun("ansible-playbook"+s.suffix, s.tasksOf("hstage.hcloud", "examples.yml"), "--check", "--diff", "-v").Stdout
		bed.Mentions(t, output, "changed=19 ", `"10.0.1.0/24 in eu-central"`, `"ipv4_address": "192.0.2.`)
		bed.Omits(t, output, "hstage_preview")

		s.Write("hosts", "host-[1:4] ansible_connection=local\n")
		playbook := s.Write("preview.yml", `
- hosts: all
  gather_facts: false
  module_defaults:
    group/hstage.hcloud.all: {api_token: "`+token+`", location: fsn1}
  tasks:
    - {hstage.hcloud.network: {name: lan, ip_range: 10.0.0.0/16}, check_mode: true}
    - hstage.hcloud.subnetwork: {network: lan, ip_range: "10.0.{{ inventory_hostname[-1] }}.0/24", network_zone: eu-central, type: cloud}
      check_mode: true
    - {hstage.hcloud.network_info: {name: lan}, register: lan, check_mode: false}
    - assert: {that: "lan.hcloud_network_info[0].subnetworks | length == 4"}
    - hstage.hcloud.stage: {definition: {stage: dev, location: fsn1, volumes: {data: {size: 10}}}}
    - hstage.hcloud.volume: {name: dev-data, labels: {a: b}}
`)
		for range 2 { // the second knows nothing of the first
			output = s.MustRun("ansible-playbook"+s.suffix, "-i", "hosts", playbook, "--check").Stdout
			bed.Equal(t, "changes", strings.Count(output, "\nchanged: "), 1+4+1+1)
		}
		bed.Mentions(t, s.Run("ansible-playbook"+s.suffix, "-i", "hosts", playbook).Stdout, "resource (network) does not exist: lan")
		bed.Equal(t, "writes", len(s.cloud.Writes()), 0)
		left, _ := filepath.Glob(filepath.Join(s.Home, ".ansible", "tmp", "*", "hstage-preview"))
		bed.Equal(t, "what outlives the runs", left, nil)
	})
}

func TestTheSwitchTakesOldNamesAndLeavesTheRest(t *testing.T) {
	onBothCores(t, func(t *testing.T, s *stage) {
		t.Helper()
		s.installOfficial()
		s.Env = append(s.Env, "ANSIBLE_CALLBACKS_ENABLED=hstage.hcloud.switch", "ANSIBLE_COLLECTIONS_PATH="+s.Dir+"/collections:"+s.Home+"/.ansible/collections")
		s.MustRun("ansible-playbook"+s.suffix, s.Write("names.yml", `
- hosts: localhost
  gather_facts: false
  collections: [hetzner.hcloud]
  module_defaults:
    group/hetzner.hcloud.all: {api_token: "`+token+`"}
    hetzner.hcloud.volume: {size: 11, location: fsn1}
  tasks:
    - {hetzner.hcloud.hcloud_volume: {name: a}, register: a}
    - {hcloud_volume: {name: b}, register: b}
    - {volume: {name: c}, register: c, async: 60, poll: 1}
    - {hetzner.hcloud.hcloud_volume_info: {}, register: all}
    - assert: {that: ["a.changes + b.changes + c.changes == ['create'] * 3", "all.hcloud_volume_info | map(attribute='size') | list == [11] * 3"]}
    - {hetzner.hcloud.datacenter_info: {}, register: official, ignore_errors: true, when: "ansible_version.minor > 16"}
    - assert: {that: "official is skipped or official.failure.code == 'deprecated_api_endpoint'"} # Hetzner has removed it
`))
	})
}
