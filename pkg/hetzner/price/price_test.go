package price_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/price"
	"github.com/hstage/hstage/pkg/hetzner/sim"
)

func TestACostWithoutAPriceIsUnknown(t *testing.T) {
	const ipv4 = `"primary_ips": [{"type": "ipv6"}, {"type": "ipv4", "prices": [{"location": "fsn1", "price_monthly": {"net": "0.5"}}]}]`
	for name, test := range map[string]struct{ list, typePrice, want string }{
		"no floating IP types":    {ipv4 + `, "server_backup": {"percentage": "20"}`, "1.2875", "2.05 2.05"}, // 2.045, which a float rounds down
		"no IPv4 price":           {`"server_backup": {"percentage": "20"}`, "5", "unknown null"},
		"no price for backups":    {ipv4, "5", "unknown null"},
		"no price for the type":   {ipv4 + `, "server_backup": {"percentage": "20"}`, "", "unknown null"},
		"a price beyond all size": {ipv4 + `, "server_backup": {"percentage": "20"}`, "1e999999999", "unknown null"},
	} {
		t.Run(name, func(t *testing.T) {
			api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				fmt.Fprintf(w, `{"pricing": {%s}}`, test.list)
			}))
			defer api.Close()
			client, err := hetzner.New(hetzner.Options{Token: sim.DefaultToken, Endpoint: api.URL + "/v1"})
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			prices, err := price.Read(t.Context(), client)
			if err != nil {
				t.Fatal(err)
			}
			server := &hcloud.Server{Location: &hcloud.Location{Name: "fsn1"}, BackupWindow: "22-02", ServerType: &hcloud.ServerType{}}
			server.PublicNet.IPv4.IP = []byte{203, 0, 113, 7}
			server.ServerType.Pricings = []hcloud.ServerTypeLocationPricing{{Location: server.Location, Monthly: hcloud.Price{Net: test.typePrice}}}
			encoded, err := json.Marshal(prices.OfServers(server))
			if got := fmt.Sprintf("%s %s", prices.OfServers(server), encoded); got != test.want || err != nil {
				t.Errorf("got %s, %v; want %s", got, err, test.want)
			}
		})
	}
}
