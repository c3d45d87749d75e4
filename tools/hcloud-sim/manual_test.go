package main

import (
	"cmp"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
)

// The manual's port may be taken, so its examples run on a free one.
const manualAddress = "127.0.0.1:4000"

func TestTheManualsExamples(t *testing.T) {
	page, err := os.ReadFile("../../docs/simulator.md")
	if err != nil {
		t.Fatal(err)
	}
	start := regexp.MustCompile(`\$ go run ./tools/hcloud-sim (.*)\n(.*)\n`).FindStringSubmatch(string(page))
	curls := regexp.MustCompile(`(?m)^curl (?:-X (\w+) )?`+manualAddress+`(\S+)(?: -d '(.*)')?`).FindAllStringSubmatch(string(page), -1)
	if start == nil || len(curls) != 2 {
		t.Fatalf("docs/simulator.md must start the simulator, add a fault and remove it: %q, %q", start, curls)
	}

	cmd := exec.CommandContext(t.Context(), os.Args[0], strings.Fields(strings.Replace(start[1], manualAddress, "127.0.0.1:0", 1))...)
	cmd.Env = append(os.Environ(), "HCLOUD_SIM_AS_COMMAND=1")
	endpoint := startAndReadLine(t, cmd)
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(endpoint)
	if address == "" || endpoint != strings.Replace(start[2], manualAddress, address, 1) {
		t.Fatalf("it printed %q, and the manual shows %q", endpoint, start[2])
	}

	client := hcloud.NewClient(hcloud.WithEndpoint(endpoint), hcloud.WithToken("secret"), hcloud.WithRetryOpts(hcloud.RetryOpts{}))
	create := func(name string) error {
		_, _, err := client.Server.Create(t.Context(), hcloud.ServerCreateOpts{
			Name: name, ServerType: &hcloud.ServerType{Name: "cx23"}, Image: &hcloud.Image{Name: "debian-12"},
		})
		return err
	}
	addFault, removeFaults := curls[0], curls[1]
	curl(t, address, addFault)
	if err := create("lost"); err == nil {
		t.Error("the reply to the create arrived")
	}
	if server, _, err := client.Server.GetByName(t.Context(), "lost"); server == nil {
		t.Errorf("the create was not carried out: %v", err)
	}
	curl(t, address, addFault)
	curl(t, address, removeFaults)
	if err := create("kept"); err != nil {
		t.Errorf("after removing the faults: %v", err)
	}
}

// curl sends what curl would for a line of the manual, given as the line, its method, path and data.
func curl(t *testing.T, address string, line []string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), cmp.Or(line[1], http.MethodPost), "http://"+address+line[2], strings.NewReader(line[3]))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s: %s", line[0], response.Status)
	}
}
