// Package owner says whose a resource in a Hetzner project is: a stage's, the cluster's, or nobody's.
package owner

import (
	"cmp"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/hetzner"
)

// The labels that say whose a resource is, beside hetzner.StageLabel.
const (
	// PlainLabel is the one that people and other tools set too.
	PlainLabel = "stage"
	KeyLabel   = hetzner.OwnPrefix + "key"
	// NodeGroupLabel is on the autoscaler's servers.
	NodeGroupLabel = "hcloud/node-group"
	// ControllerPrefix begins the labels of Hetzner's cloud controller.
	ControllerPrefix = "hcloud-ccm/"
)

// Kinds are those of a stage, by name.
var Kinds = map[string]hetzner.AnyKind{
	hetzner.SSHKeys.Name: hetzner.SSHKeys, hetzner.Networks.Name: hetzner.Networks, hetzner.Firewalls.Name: hetzner.Firewalls,
	hetzner.PlacementGroups.Name: hetzner.PlacementGroups, hetzner.Servers.Name: hetzner.Servers, hetzner.Volumes.Name: hetzner.Volumes,
	hetzner.PrimaryIPs.Name: hetzner.PrimaryIPs, hetzner.FloatingIPs.Name: hetzner.FloatingIPs, hetzner.LoadBalancers.Name: hetzner.LoadBalancers,
}

// Stage returns the stage that a resource is labelled with, or "".
func Stage(e *hetzner.Entry) string {
	return cmp.Or(e.Labels[hetzner.StageLabel], e.Labels[PlainLabel])
}

var numberedKey = regexp.MustCompile(`^(.+)-([1-9]\d{0,8})$`)

// SplitKey returns the entry of the file that a KeyLabel's value stands for, and the member's number or 0.
func SplitKey(key string) (entry string, number int) {
	parts := numberedKey.FindStringSubmatch(key)
	if parts == nil {
		return key, 0
	}
	number, _ = strconv.Atoi(parts[2]) // it has at most nine digits
	return parts[1], number
}

// MadeByCluster knows the autoscaler's servers, the cloud controller's balancers and the CSI driver's volumes.
func MadeByCluster(e *hetzner.Entry) bool {
	switch e.Kind {
	case hetzner.Servers.Name:
		return e.Labels[NodeGroupLabel] != ""
	case hetzner.LoadBalancers.Name:
		return e.Labels[ControllerPrefix+"service-uid"] != ""
	}
	return e.Kind == hetzner.Volumes.Name && (e.Labels["managed-by"] == "csi-driver" || strings.HasPrefix(e.Name, "pvc-"))
}

// Entries lists the project's resources of each kind that a stage can own. An SSH key is the project's.
func Entries(v *hetzner.View) (all []*hetzner.Entry) {
	for _, kind := range []hetzner.AnyKind{
		hetzner.Networks, hetzner.Firewalls, hetzner.PlacementGroups, hetzner.Servers, hetzner.Volumes, hetzner.PrimaryIPs, hetzner.FloatingIPs, hetzner.LoadBalancers,
	} {
		all = append(all, kind.Entries(v)...)
	}
	return all
}

// Holder returns what a volume or an IP is attached to. Its ID is 0 if there is none.
func Holder(e *hetzner.Entry) converge.Address {
	var server *hcloud.Server
	switch r := e.Record.(type) {
	case *hcloud.Volume:
		server = r.Server
	case *hcloud.FloatingIP:
		server = r.Server
	case *hcloud.PrimaryIP:
		return converge.Address{Kind: r.AssigneeType, ID: r.AssigneeID}
	}
	return converge.Address{Kind: hetzner.Servers.Name, ID: cmp.Or(server, &hcloud.Server{}).ID}
}

// GoesWithHolder reports whether e is an IP that Hetzner deletes with the server or load balancer that has it.
func GoesWithHolder(e *hetzner.Entry) bool {
	ip, isIP := e.Record.(*hcloud.PrimaryIP)
	return isIP && ip.AssigneeID != 0 && (ip.AutoDelete || ip.AssigneeType == hetzner.LoadBalancers.Name)
}

// Ties returns what can show whose a resource is: a server's networks, a load balancer's network and servers, or the Holder.
func Ties(e *hetzner.Entry) (ties []converge.Address) {
	switch r := e.Record.(type) {
	case *hcloud.Server:
		for _, n := range r.PrivateNet {
			ties = append(ties, converge.Address{Kind: hetzner.Networks.Name, ID: n.Network.ID})
		}
	case *hcloud.LoadBalancer:
		for _, n := range r.PrivateNet {
			ties = append(ties, converge.Address{Kind: hetzner.Networks.Name, ID: n.Network.ID})
		}
		for _, t := range r.Targets {
			if t.Server != nil {
				ties = append(ties, converge.Address{Kind: hetzner.Servers.Name, ID: t.Server.Server.ID})
			}
		}
	default:
		ties = append(ties, Holder(e))
	}
	return ties
}

// Address returns what Holder and Ties know e by.
func Address(e *hetzner.Entry) converge.Address { return converge.Address{Kind: e.Kind, ID: e.ID} }

// Created reads the field that the records of all these kinds have.
func Created(e *hetzner.Entry) time.Time {
	return reflect.ValueOf(e.Record).Elem().FieldByName("Created").Interface().(time.Time)
}
