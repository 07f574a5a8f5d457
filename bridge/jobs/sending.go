package jobs

import (
	"context"
	"time"
)

// markUnsentAfter is how long a job waits for its server before the archive is told so. A quick one costs no write.
const markUnsentAfter = 50 * time.Millisecond

// watchSending has the archive told that the job has reached no server, unless it does so soon.
// If its node then dies, its caller learns that nothing ran, and can use the same key again.
func (x *execution) watchSending() (stop func() bool) {
	return time.AfterFunc(markUnsentAfter, x.markUnsent).Stop
}

func (x *execution) markUnsent() {
	job := x.job
	job.saving.Lock()
	defer job.saving.Unlock()
	if x.isSent || job.record().Status.Ended() {
		return
	}
	job.setUnsent(true)
	x.runner.archiver.save(job, job.record())
}

// Sending implements bridge.Sink. The archive must stop saying that nothing ran before anything does.
func (x *execution) Sending() error {
	if files := x.runner.options.Files; files != nil && x.endObserving == nil {
		x.endObserving = files.Observe(x.call, x.route)
	}
	job := x.job
	job.saving.Lock()
	defer job.saving.Unlock()
	x.isSent = true
	if !job.record().Unsent {
		return nil
	}
	job.setUnsent(false)
	return x.runner.archiver.confirm(context.Background(), job)
}

// confirm saves a job, and fails if another node has taken this one for dead, and so may have freed the job's key.
func (a *archiver) confirm(ctx context.Context, job *Job) error {
	if err := a.write(ctx, job, job.record()); err != nil {
		return err
	}
	record, err := a.archive.Load(ctx, job.ID)
	if err == nil && record != nil && record.Orphaned {
		return nodeDiedFirst()
	}
	return err
}

// setUnsent is no change that a caller sees, and so makes no new version.
func (j *Job) setUnsent(isUnsent bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.state.Unsent = isUnsent
}
