package apply

import (
	"context"
	"time"

	"github.com/hstage/hstage/pkg/kube/internal/api"
	"github.com/hstage/hstage/pkg/kube/internal/apply/applyset"
	"github.com/hstage/hstage/pkg/kube/internal/apply/observe"
	"github.com/hstage/hstage/pkg/parallel"
)

// SetInfo describes a set.
type SetInfo struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	Objects   int       `json:"objects"`
	Changed   time.Time `json:"changed"`
}

// Sets returns the sets in a namespace, or with "" in all.
func Sets(ctx context.Context, client *api.Client, namespace string) ([]SetInfo, error) {
	sets, err := applyset.List(ctx, client, namespace)
	if err != nil {
		return nil, err
	}
	infos := make([]SetInfo, len(sets))
	return infos, parallel.Each(sets, parallel.Requests, func(i int, set applyset.Set) error {
		members, err := observe.Leftovers(ctx, client, set, nil)
		for _, member := range members { // a run that does not prune leaves the parent alone
			if written := applyset.LastWritten(member.Live); written.After(set.Changed) {
				set.Changed = written
			}
		}
		infos[i] = SetInfo{set.Namespace, set.Name, len(members), set.Changed.UTC()}
		return err
	})
}
