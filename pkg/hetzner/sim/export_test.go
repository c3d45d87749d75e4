package sim

import (
	"maps"
	"slices"
)

// Routes returns all that the simulator serves, each like "GET /servers/{id}".
func Routes() []string { return slices.Sorted(maps.Keys(New(Options{}).first.routes)) }
