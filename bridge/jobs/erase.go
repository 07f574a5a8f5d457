package jobs

import (
	"context"
	"errors"
	"time"

	"mcpbridge/bridge"
	"mcpbridge/bridge/wait"
)

// TermsOf returns the terms of each of an owner's jobs.
func (r *Runner) TermsOf(ctx context.Context, owner string) (all []bridge.Terms, err error) {
	byID, err := r.recordsOf(ctx, owner)
	for _, record := range byID {
		all = append(all, record.terms())
	}
	return all, err
}

// Forget drops the jobs that an owner began here before a time, once those that are running have ended.
func (r *Runner) Forget(ctx context.Context, owner string, before time.Time) error {
	isMeant := func(job *Job) bool { return job.origin.Owner == owner && !job.record().Began.After(before) }
	for x := range r.executions.Range {
		if x := x.(*execution); isMeant(x.job) && wait.For(ctx, x.over) != nil {
			return context.Cause(ctx)
		}
	}
	for job := range r.index.all {
		if isMeant(job) {
			job.kept.Load().forget()
		}
	}
	return nil
}

// Erase is Forget that also removes all that is stored of an owner's jobs and idempotency keys.
func (r *Runner) Erase(ctx context.Context, owner string) error {
	if err := r.Forget(ctx, owner, time.Now()); err != nil {
		return err
	}
	err := r.archiver.keys.table.Of(owner).Clear(ctx)
	if r.options.Archive == nil {
		return err
	}
	defer r.archiver.loads.forget()
	return errors.Join(err, r.options.Archive.Erase(ctx, owner))
}
