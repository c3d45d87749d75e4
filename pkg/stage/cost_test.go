package stage_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/hstage/hstage/pkg/hetzner"
	"github.com/hstage/hstage/pkg/hetzner/sim"
	"github.com/hstage/hstage/pkg/stage"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/test/bed"
	"github.com/hstage/hstage/test/bed/simtest"
)

func TestAPriceListWithTooFewFloatingIPTypesIsUnknown(t *testing.T) {
	cloud := simtest.Start(t, sim.Options{})
	f, err := file.Parse("stage.yaml", []byte("{stage: dev, location: fsn1, volumes: {data: {size: 10}}}"), "")
	bed.Must(t, err)
	for types, want := range map[int]string{2: "0.44", 1: "unknown"} {
		api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v1/pricing" {
				cloud.Direct().ServeHTTP(w, r)
				return
			}
			whole := httptest.NewRecorder()
			cloud.Direct().ServeHTTP(whole, r)
			var list map[string]map[string]any
			_ = json.Unmarshal(whole.Body.Bytes(), &list) // the cost shows a failure
			list["pricing"]["floating_ips"] = list["pricing"]["floating_ips"].([]any)[:types]
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(list)
		}))
		t.Cleanup(api.Close)
		client, err := hetzner.New(hetzner.Options{Token: cloud.Token, Endpoint: api.URL + "/v1"})
		bed.Must(t, err)
		t.Cleanup(client.Close)
		plan, err := stage.Make(t.Context(), client, f, up)
		bed.Must(t, err)
		bed.Equal(t, "the cost", plan.Cost.After, want)
	}
}
