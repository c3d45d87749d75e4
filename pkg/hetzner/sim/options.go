package sim

import (
	"cmp"
	"time"
)

// DefaultToken opens the first project unless [Options.Token] names another. It has 64 characters, as real tokens do.
const DefaultToken = "Sim0Token0for0tests0only0zQ3vX7kLp2Wm9RbT5nYc8HdJ4fGs6AeU1oNiK0x"

// Options shape a [Simulator]. The zero value is a strict API that answers at once.
type Options struct {
	// Token opens the first project.
	Token string

	// Latency delays every request.
	Latency time.Duration
	// ActionTime is how long an action runs and locks its resource. At zero, an action is "running"
	// in the reply that starts it and has ended by the next request.
	ActionTime time.Duration
	// ActionTimes overrides ActionTime by command, such as "create_server" or "start_server".
	ActionTimes map[string]time.Duration
	// ShutdownTime is how long a server goes on running after its shutdown action has succeeded.
	ShutdownTime time.Duration
	// SelectorLag is how long firewalls take to follow a change of a server's labels.
	SelectorLag time.Duration
	// ReleaseLag is how long a deleted server keeps its primary IPs, private addresses and firewalls
	// in use, and how long a firewall counts as in use after it was removed from something.
	ReleaseLag time.Duration
	// Now is the clock of actions, deprecations and the rate limit; by default [time.Now].
	Now func() time.Time

	// RateLimit is how many requests a project may send in a burst: 3,600 by default, any number if negative.
	RateLimit int
	// RateRefill is the time in which a project gets one request back; a second by default.
	RateRefill time.Duration
	// ServerLimit is a project's quota of servers; zero is none.
	ServerLimit int
	// DedicatedIPs are the addresses of the owner's dedicated servers, which a load balancer may target.
	DedicatedIPs []string

	// The rest choose between behaviours that Hetzner does not document. A client must work with both.

	// EmptyNameMatchesNothing makes "?name=" an empty list instead of the whole one.
	EmptyNameMatchesNothing bool
	// NegationNeedsLabel keeps "k!=v" and "k notin (v)" from matching a resource without the label k.
	NegationNeedsLabel bool
	// ArchitectureCode refuses a resize to another architecture; "invalid_server_type" by default.
	ArchitectureCode string
	// ResizeLeavesOff keeps change_type from starting the server.
	ResizeLeavesOff bool
	// RebuildKeepsPower makes a rebuild leave a stopped server off, instead of starting it.
	RebuildKeepsPower bool
	// RebuildLeavesOff makes a rebuild leave any server off.
	RebuildLeavesOff bool
	// ReadOnlyUnauthorized refuses a read-only token's write with 401 token_readonly, not 403 forbidden.
	ReadOnlyUnauthorized bool
	// UnknownLastPage makes last_page and total_entries null in every listing.
	UnknownLastPage bool
	// NoImageDeprecation leaves "deprecation" out of images, so that only "deprecated" tells.
	NoImageDeprecation bool
	// ServerSubnetsReadAsCloud shows a subnet that was sent with the old type "server" as "cloud".
	ServerSubnetsReadAsCloud bool
	// RulesAreRespelt shows a firewall's rules and their addresses in reverse order, and the port "any" as "1-65535".
	RulesAreRespelt bool
	// FloatingIPNeedsUnassign refuses to assign a floating IP that another server has.
	FloatingIPNeedsUnassign bool
	// ServiceUpdateReplaces makes update_service replace "http" and "health_check" whole, and not merge them.
	ServiceUpdateReplaces bool
	// PrivateTargetsStay keeps a load balancer's private targets when it leaves its network.
	PrivateTargetsStay bool
	// UnlistedBalancerIPs leaves the primary IPs that come with a load balancer out of /primary_ips.
	UnlistedBalancerIPs bool
	// BalancerDeletedAtOnce answers a load balancer's DELETE with 204 and no action, as Hetzner did until October 2026.
	BalancerDeletedAtOnce bool
	// Datacenters serves /datacenters and takes "datacenter" in a create, as Hetzner did until 2026.
	// Without it they answer 410 and 422.
	Datacenters bool
}

func (o Options) withDefaults() Options {
	o.Token = cmp.Or(o.Token, DefaultToken)
	o.RateLimit = cmp.Or(o.RateLimit, 3600)
	o.RateRefill = cmp.Or(o.RateRefill, time.Second)
	o.ArchitectureCode = cmp.Or(o.ArchitectureCode, "invalid_server_type")
	if o.Now == nil {
		o.Now = time.Now
	}
	return o
}
