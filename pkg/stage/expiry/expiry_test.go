package expiry_test

import (
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/stage/expiry"
	"github.com/hstage/hstage/test/bed"
)

func TestLabelsOfVersion1AreStillUnderstood(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2027, 1, n, 7, 15, 0, 0, time.UTC) }
	made := func(on int, labels map[string]string) *hetzner.Entry {
		return hetzner.Servers.Entry(&hcloud.Server{Created: day(on), Labels: labels})
	}
	withTTL := map[string]string{"hstage/ttl": "48h"}
	for name, c := range map[string]struct {
		resources []*hetzner.Entry
		want      expiry.Mark
	}{
		"no label":                   {[]*hetzner.Entry{made(1, nil)}, expiry.Mark{}},
		"the newest creation counts": {[]*hetzner.Entry{made(2, withTTL), made(1, withTTL)}, expiry.Mark{At: day(4), TTL: 48 * time.Hour}},
		"a time beats the creations": {[]*hetzner.Entry{made(1, withTTL), made(1, map[string]string{"hstage/ttl": "1h", "hstage/expires": "20270109T071500Z"})}, expiry.Mark{At: day(9), TTL: time.Hour}},
		"so does never":              {[]*hetzner.Entry{made(1, withTTL), made(1, map[string]string{"hstage/expires": "never"})}, expiry.Mark{}},
		"a time that is garbled":     {[]*hetzner.Entry{made(1, map[string]string{"hstage/ttl": "1h", "hstage/expires": "soon"})}, expiry.Mark{}},
	} {
		got := expiry.Of(c.resources)
		bed.Equal(t, name, got, c.want)
	}
}
