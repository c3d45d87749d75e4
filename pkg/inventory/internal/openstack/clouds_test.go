package openstack

import (
	"strings"
	"testing"

	"github.com/hstage/hstage/test/bed"
)

// FuzzClouds adds text to a cloud's entry. Whatever it is, the password stays as written or an error says where.
func FuzzClouds(f *testing.F) {
	const start = "clouds:\n  lab:\n    auth: &auth {auth_url: 'http://127.0.0.1:1', username: ops, password: 0071.30}\n"
	for _, seed := range []string{
		"", "    verify: no\n  other: {auth: [broken]}", "    regions: [{name: a, values: {auth: {<<: *auth}}}, b, ~]",
		"    profile: p\npublic-clouds: {p: {region_name: a}}", "    interface: publicURL\n...\nclouds: {}", "\tregions: &a [{values: *a}]",
	} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Setenv("OS_CLIENT_SECURE_FILE", bed.WriteFile(f, dir, "secure.yaml", ""))
	f.Setenv("OS_CLIENT_CONFIG_FILE", bed.WriteFile(f, dir, "clouds.yaml", ""))
	bed.WriteFile(f, dir, "clouds-public.yaml", "public-clouds: {p: {interface: internal}}")
	f.Fuzz(func(t *testing.T, more string) {
		path := bed.WriteFile(t, dir, "clouds.yaml", start+more)
		accounts, err := fromClouds("lab", "")
		if err != nil {
			if !strings.HasPrefix(err.Error(), path) || strings.Contains(strings.ReplaceAll(err.Error(), path, ""), "0071.30") && !strings.Contains(more, "0071.30") {
				t.Errorf("the error must name the file and not the password: %v", err)
			}
			return
		}
		account, _ := merge(accounts).complete() // it may lack something else by now
		if account.Password != "0071.30" && !strings.Contains(more, "password") {
			t.Errorf("the password is %q", account.Password)
		}
	})
}
