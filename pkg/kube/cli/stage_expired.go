package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hstage/hstage/pkg/config"
	"github.com/hstage/hstage/pkg/kube/internal/stageplan"
	"github.com/hstage/hstage/pkg/stage/file"
	"github.com/hstage/hstage/pkg/textfile"
)

type expiredDocument struct {
	Changed bool            `json:"changed"`
	Stages  []stageDocument `json:"stages"`
	Error   string          `json:"error,omitempty"`
}

// expiredRun is one run of down --expired.
type expiredRun struct {
	command *cobra.Command
	flags   stageFlags
	text    []byte // the stage file; nil if there is none
}

// downExpired takes down each stage that has expired. A failure does not keep it from the others.
func downExpired(command *cobra.Command, s *streams, flags *stageFlags) error {
	r, samples := expiredRun{command: command, flags: *flags}, []string{"0"}
	var err error
	switch r.text, err = textfile.ReadFile(flags.file, config.MaxSize); {
	case err == nil:
		samples, err = file.Samples(flags.file, r.text)
	case errors.Is(err, fs.ErrNotExist) && !command.Flags().Changed("filename"):
		err = nil
	}
	if err != nil {
		return err
	}
	if flags.stage != "" {
		samples = []string{flags.stage}
	}
	names, err := r.candidates(samples)
	errs, document := []error{err}, expiredDocument{Stages: []stageDocument{}}
	for _, name := range names {
		// Its own project and cluster are asked, and only now: an up may have renewed it meanwhile.
		f, expired, err := r.readExpired(name)
		if err == nil && slices.Contains(expired, name) {
			if flags.output == "" {
				fmt.Fprintf(s.stdout, "stage %s has expired\n", name)
			}
			err = runOnFile(command, stageOutput{s, flags.output, &document.Stages}, r.flagsForOne(), f)
		}
		if err != nil && !errors.Is(err, errChanged) {
			errs = append(errs, fmt.Errorf("stage %s: %w", name, err))
		}
	}
	err, document.Changed = errors.Join(errs...), slices.ContainsFunc(document.Stages, func(d stageDocument) bool { return d.Changed })
	if document.Error = errorText(err); flags.output == "json" {
		err = errors.Join(err, s.printJSON(document))
	} else if len(document.Stages) == 0 && err == nil {
		fmt.Fprintln(s.stdout, "no stage has expired")
	}
	if err == nil && flags.detailedExitCode && document.Changed {
		return errChanged
	}
	return err
}

// candidates returns the expired stages that are the file's.
func (r expiredRun) candidates(samples []string) (names []string, err error) {
	for _, sample := range samples {
		_, expired, sampleErr := r.readExpired(sample)
		err = cmp.Or(err, sampleErr) // the patterns mostly share their cluster, and so their error
		for _, name := range expired {
			if f, _ := r.load(name); f != nil && f.NamesStage() && cmp.Or(r.flags.stage, name) == name && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names, err
}

func (r expiredRun) load(name string) (*file.File, error) {
	if r.text == nil {
		return file.Named(name)
	}
	return file.Parse(r.flags.file, r.text, name, r.flags.vars...)
}

// readExpired returns a stage, and all that have expired where it is. A stage to which the file gives no ttl has none.
func (r expiredRun) readExpired(name string) (*file.File, []string, error) {
	f, err := r.load(name)
	if err != nil {
		return nil, nil, err
	}
	if r.text != nil && f.TTL == 0 {
		return f, nil, f.Err()
	}
	flags := r.flagsForOne()
	if err := flags.prepare(r.command, f, &stageProgress{progress: newProgress(io.Discard)}); err != nil {
		return nil, nil, err
	}
	if flags.Hetzner != nil {
		defer flags.Hetzner.Close()
	}
	expired, err := stageplan.Expired(r.command.Context(), f, flags.Options)
	return f, expired, err
}

// flagsForOne returns the flags with a connection of their own, since each stage may have another context.
func (r expiredRun) flagsForOne() stageFlags {
	flags := r.flags
	flags.cluster = flags.cluster.fresh()
	return flags
}
