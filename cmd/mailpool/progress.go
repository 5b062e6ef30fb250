package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/batch"
)

const (
	progressEvery = 200 * time.Millisecond
	// rateSamples is how many of the latest samples the rate is averaged over.
	rateSamples = int(30 * time.Second / progressEvery)
)

// showProgress keeps a bar on the terminal, if there is one, until stop is called.
func (a *app) showProgress(run *batch.Batch) (stop func()) {
	if !a.stderr.terminal {
		return func() {}
	}
	run.CountLines()
	stopping := make(chan struct{})
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		defer a.stderr.setStatus("")
		type sample struct {
			at     time.Time
			worked int
		}
		samples := []sample{{at: time.Now()}}
		for {
			select {
			case <-stopping:
				return
			case <-time.After(progressEvery):
			}
			summary, unread := run.Progress()
			done := max(0, summary.Rows-summary.Waiting)
			newest := sample{at: time.Now(), worked: done - summary.Skipped}
			oldest := samples[0]
			samples = append(samples[max(0, len(samples)-rateSamples):], newest)
			perSecond := float64(newest.worked-oldest.worked) / newest.at.Sub(oldest.at).Seconds()
			a.stderr.setStatus(progressBar(done, summary.Rows+unread, perSecond))
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

func progressBar(done, total int, perSecond float64) string {
	const width = 24
	filled := width * done / max(total, 1)
	bar := fmt.Sprintf("[%s%s] %d/%d", strings.Repeat("=", filled), strings.Repeat(" ", width-filled), done, total)
	if perSecond <= 0 {
		return bar
	}
	rate := fmt.Sprintf("%.0f/s", perSecond)
	if perSecond < 2 {
		rate = fmt.Sprintf("%.0f/min", perSecond*60)
	}
	return fmt.Sprintf("%s  %s  %v left", bar, rate, time.Duration(float64(total-done)/perSecond)*time.Second)
}
