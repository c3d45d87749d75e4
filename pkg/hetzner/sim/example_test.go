package sim_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/hetzner/sim"
)

// A gateway loses the reply to a create, and hcloud-go's own retry turns that into a false failure.
func Example() {
	simulator := sim.New(sim.Options{})
	server := httptest.NewServer(simulator)
	defer server.Close()

	network, err := simulator.Project().Add(sim.Network{Name: "backend"})
	if err != nil {
		panic(err)
	}
	simulator.Inject(sim.Fault{Kind: sim.GatewayError, Method: "POST", Path: "/servers", AfterActing: true})

	client := hcloud.NewClient(hcloud.WithEndpoint(server.URL+"/v1"), hcloud.WithToken(sim.DefaultToken),
		hcloud.WithRetryOpts(hcloud.RetryOpts{MaxRetries: 1, BackoffFunc: hcloud.ConstantBackoff(0)}))
	_, _, err = client.Server.Create(context.Background(), hcloud.ServerCreateOpts{
		Name:       "web-1",
		ServerType: &hcloud.ServerType{Name: "cx23"},
		Image:      &hcloud.Image{Name: "debian-12"},
		Networks:   []*hcloud.Network{{ID: network}},
	})
	fmt.Println(err)
	for _, request := range simulator.Requests() {
		fmt.Println(request.Status, request)
	}
	// Output:
	// server name is already used (uniqueness_error, 0000000000000002)
	// 502 POST /servers
	// 409 POST /servers
}
