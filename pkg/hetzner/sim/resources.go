package sim

import "time"

// Resource is something that [Project.Add] puts into a project: one of this package's structs.
// Resources refer to each other by name, and a field left empty gets a workable default.
type Resource interface {
	seed(p *Project) (int64, error)
}

// None is the IPv4, IPv6 or Image of a [Server] that has none.
const None = "none"

// Server is a server that already exists.
type Server struct {
	ID       int64 // by default the next free one
	Name     string
	Type     string // "cx23" by default
	Image    string // a name, a snapshot's description or None; "debian-12" by default
	Location string // "fsn1" by default
	Status   string // "running" by default; any other holds until an action changes it
	Labels   map[string]string
	Created  time.Time

	// IPv4 and IPv6 are each the name of a PrimaryIP, an address such as "127.0.0.2" or
	// "2001:db8:1::/64", or None. By default the server gets a new address.
	IPv4, IPv6 string

	Networks       []Attachment
	Firewalls      []string
	Volumes        []string
	SSHKeys        []string
	PlacementGroup string
	UserData       string

	Backups         bool
	Rescue          bool
	Protected       bool // against delete and rebuild
	Locked          bool // barred by Hetzner: every change is refused
	IgnoresShutdown bool // the shutdown action succeeds, and the server runs on
}

// Attachment is a place in a private network.
type Attachment struct {
	Network  string
	IP       string // by default the first free one
	AliasIPs []string
}

// Network is a private network.
type Network struct {
	Name    string
	IPRange string            // "10.0.0.0/16" by default
	Zone    string            // "eu-central" by default
	Subnets []string          // nil is one subnet that fills IPRange; empty is none
	Routes  map[string]string // destination to gateway
	Labels  map[string]string
}

// Firewall is a firewall without rules.
type Firewall struct {
	Name      string
	Selectors []string // it applies to the servers that match any of these label selectors
	Labels    map[string]string
}

// Volume is a volume that is not attached.
type Volume struct {
	Name     string
	Location string // "fsn1" by default
	Size     int    // in GB; 10 by default
	Labels   map[string]string
}

// PrimaryIP is a public address that is not assigned.
type PrimaryIP struct {
	Name       string
	Type       string // "ipv4" (the default) or "ipv6"
	IP         string // by default a new one
	Location   string // "fsn1" by default
	AutoDelete bool
	Labels     map[string]string
}

// PlacementGroup is an empty spread group.
type PlacementGroup struct {
	Name   string
	Labels map[string]string
}

// SSHKey is a public key.
type SSHKey struct {
	Name      string
	PublicKey string // by default one made from the name
	Labels    map[string]string
}

// LoadBalancer is a load balancer without services or targets.
type LoadBalancer struct {
	Name        string
	Location    string // "fsn1" by default
	IPv4        string // by default a new one
	PrivateOnly bool   // its public interface is disabled
	Networks    []Attachment
	Labels      map[string]string
}

// Certificate is a managed certificate that has been issued.
type Certificate struct {
	Name   string
	Labels map[string]string
}

// Image is a system image if it has a Name, and else a snapshot. It replaces a system image of the
// same name and architecture, and keeps that one's id.
type Image struct {
	Name         string
	Description  string
	Architecture string // "x86" (the default) or "arm"
	OSFlavor     string // by default the name up to its first dash, or "ubuntu"
	Status       string // "available" by default
	DiskSize     int    // in GB; 5 by default
	Labels       map[string]string
	Created      time.Time
	Deprecated   time.Time // when its end was announced; that end comes 90 days later
}

// ServerType is a new type, or amends the type of that name: then its zero fields change nothing.
type ServerType struct {
	Name         string
	Architecture string  // "x86" (the default) or "arm"
	StorageType  string  // "local" (the default) or "network"
	Cores        int     // 2 by default
	Memory       float64 // in GB; 4 by default
	Disk         int     // in GB; 40 by default
	MonthlyPrice float64 // in euros, before 19% VAT; 5 by default

	Locations   []string // where it is sold; everywhere by default
	SoldOut     []string // where a create gets resource_unavailable, and "available" is false
	Misreported []string // where "available" says the opposite of the truth

	Deprecated   time.Time // when its end was announced; that end comes 90 days later
	DeprecatedIn []string  // where Deprecated holds; everywhere by default
}

// ServerDetails is what a project knows about a server and the API does not tell.
type ServerDetails struct {
	UserData     string
	SSHKeys      []string // names, as given at creation
	RescueKeys   []string // names, as given to the last enable_rescue
	RootPassword string   // the last one handed out
	Actions      []string // the command of every action so far, such as "start_server"
	Boots        int      // how often it has started
	PowerCuts    int      // how often poweroff or reset hit it while it ran
}
