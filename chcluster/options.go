package chcluster

import (
	"context"
	"slices"
	"sync"

	"github.com/chnative/chnative"
)

// sharedOptions are those of one call that runs as several statements. The
// caller's callbacks still run one at a time, and report the totals of the call.
type sharedOptions struct {
	chnative.ResolvedOptions
	given []chnative.Option

	mu       sync.Mutex
	progress []chnative.Progress // the latest of each statement
	summary  chnative.Summary
}

// forStatement returns the options for one more statement. It is safe for concurrent use.
func (s *sharedOptions) forStatement() []chnative.Option {
	options := slices.Clip(s.given)
	if s.OnQueryID != nil {
		options = append(options, chnative.WithQueryIDFunc(locked(&s.mu, s.OnQueryID)))
	}
	if s.OnLog != nil {
		options = append(options, chnative.WithLogs(locked(&s.mu, s.OnLog)))
	}
	if s.OnProfileEvent != nil {
		options = append(options, chnative.WithProfileEvents(locked(&s.mu, s.OnProfileEvent)))
	}
	if s.OnProgress != nil {
		options = append(options, chnative.WithProgress(locked(&s.mu, s.newProgress())))
	}
	if s.OnSummary != nil {
		options = append(options, chnative.WithSummary(locked(&s.mu, func(part chnative.Summary) {
			s.summary.Progress = addProgress(s.summary.Progress, part.Progress)
		})))
	}
	return options
}

// newProgress returns the callback of one statement, which needs s.mu.
func (s *sharedOptions) newProgress() func(chnative.Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	index := len(s.progress)
	s.progress = append(s.progress, chnative.Progress{})
	return func(latest chnative.Progress) {
		s.progress[index] = latest
		var total chnative.Progress
		for _, part := range s.progress {
			total = addProgress(total, part)
		}
		s.OnProgress(total)
	}
}

// summarize is for when all the statements have succeeded.
func (s *sharedOptions) summarize() {
	if s.OnSummary != nil {
		s.OnSummary(s.summary)
	}
}

// locked returns a function that calls f under mu.
func locked[T any](mu *sync.Mutex, f func(T)) func(T) {
	return func(value T) {
		mu.Lock()
		defer mu.Unlock()
		f(value)
	}
}

// addProgress combines statements that run at the same time.
func addProgress(a, b chnative.Progress) chnative.Progress {
	return chnative.Progress{
		ReadRows:     a.ReadRows + b.ReadRows,
		ReadBytes:    a.ReadBytes + b.ReadBytes,
		TotalRows:    a.TotalRows + b.TotalRows,
		TotalBytes:   a.TotalBytes + b.TotalBytes,
		WrittenRows:  a.WrittenRows + b.WrittenRows,
		WrittenBytes: a.WrittenBytes + b.WrittenBytes,
		Elapsed:      max(a.Elapsed, b.Elapsed),
	}
}

// withoutOptions hides a context's values, and so the options of [chnative.Context],
// from the queries that the cluster makes for itself.
type withoutOptions struct{ context.Context }

func (withoutOptions) Value(any) any { return nil }
