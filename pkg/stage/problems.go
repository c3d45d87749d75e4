package stage

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hstage/hstage/pkg/converge"
	"github.com/hstage/hstage/pkg/resource"
)

// finding is a problem as it is listed.
type finding struct {
	path, text string
	items      []*item // the members of a group that have it, but for their numbers
	varied     bool    // their texts differ
}

// problems gives each its place in the file, and returns them all.
func (p *Plan) problems() error {
	s := p.survey
	var placeless []error
	for _, f := range p.findings() {
		if f.varied {
			f.text += fmt.Sprintf(" (and likewise for %d more)", len(f.items)-1)
		}
		if s.Down {
			placeless = append(placeless, errors.New(f.text))
		} else {
			s.file.Errorf(f.path, "%s", f.text)
		}
	}
	err := errors.Join(append(placeless, s.file.Err())...)
	if err == nil && p.run.Failed() {
		return converge.ErrBlocked
	}
	return err
}

func (p *Plan) findings() (all []*finding) {
	s, alike := p.survey, map[[2]string]*finding{}
	for _, it := range s.items {
		for _, problem := range p.problemsOf(it) {
			f := &finding{path: it.kind + "s", text: s.explain(problem.Err), items: []*item{it}}
			if inUse, ok := errors.AsType[resource.InUse](problem.Err); ok && it.goes {
				f.text += s.adviceOn(inUse)
			}
			same := [2]string{f.path, f.text}
			if it.want != nil {
				f.path = s.file.PathOf(it.want, problem.Key)
				same = [2]string{f.path, strings.Join(strings.FieldsFunc(strings.ReplaceAll(f.text, it.name, ""), unicode.IsDigit), "")}
			}
			switch first := alike[same]; {
			case first == nil:
				all, alike[same] = append(all, f), f
			case !slices.Contains(first.items, it):
				first.items, first.varied = append(first.items, it), first.varied || first.text != f.text
			case first.items[0] == it && first.text != f.text:
				all = append(all, f)
			}
		}
	}
	return all
}

func (p *Plan) problemsOf(it *item) (problems converge.Problems) {
	for _, o := range p.parts[it] {
		problems.Add("", o.Err)
	}
	return slices.DeleteFunc(problems, func(problem converge.Problem) bool { return errors.Is(problem.Err, converge.ErrBlocked) })
}

func (s *survey) adviceOn(inUse resource.InUse) string {
	for _, holder := range inUse.Holders {
		if it := s.itemOf(holder.Kind, holder.ID); it == nil || !it.goes {
			return "; free it first, or label it " + holdLabel + " to keep it"
		}
	}
	return "; the cluster made that, and " + s.Remedies[AllowDataLoss]
}
