package memory

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// suppressions are guarded by the store's lock.
type suppressions struct {
	all       []*store.Suppression // by Seq
	byAddress map[string][]*store.Suppression
	last      int64
	reports   map[string]bool
	// keysSweptAt is when the expired keys were last dropped from reports.
	keysSweptAt time.Time
	// These are the stored messages that reports have marked.
	bounced, complained map[*record]bool
}

func newSuppressions() suppressions {
	return suppressions{
		byAddress:  map[string][]*store.Suppression{},
		reports:    map[string]bool{},
		bounced:    map[*record]bool{},
		complained: map[*record]bool{},
	}
}

func (t *suppressions) has(address string, like *store.Suppression) bool {
	isAlike := func(s *store.Suppression) bool { return s.Reason == like.Reason && s.List == like.List }
	return slices.ContainsFunc(t.byAddress[address], isAlike)
}

func (t *suppressions) add(list ...store.Suppression) (added int) {
	for _, s := range list {
		if !t.has(s.Address, &s) {
			t.last++
			s.Seq = t.last
			added++
			t.all = append(t.all, &s)
			t.byAddress[s.Address] = append(t.byAddress[s.Address], &s)
		}
	}
	return added
}

func (t *suppressions) remove(seq int64) bool {
	bySeq := func(s *store.Suppression, seq int64) int { return cmp.Compare(s.Seq, seq) }
	at, found := slices.BinarySearchFunc(t.all, seq, bySeq)
	if found {
		address := t.all[at].Address
		t.all = slices.Delete(t.all, at, at+1)
		t.byAddress[address] = slices.DeleteFunc(t.byAddress[address], func(s *store.Suppression) bool {
			return s.Seq == seq
		})
		if len(t.byAddress[address]) == 0 {
			delete(t.byAddress, address)
		}
	}
	return found
}

func (t *suppressions) dropExpiredKeys() {
	if time.Since(t.keysSweptAt) < store.KeySweepInterval {
		return
	}
	t.keysSweptAt = time.Now()
	after, before := store.ExpiredKeys(t.keysSweptAt)
	maps.DeleteFunc(t.reports, func(key string, _ bool) bool { return key > after && key < before })
}

func (s *Store) SuppressionsOf(_ context.Context, addresses []string) (found []store.Suppression, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, address := range addresses {
		for _, row := range s.suppressions.byAddress[address] {
			found = append(found, *row)
		}
	}
	return found, nil
}

func (s *Store) FindSuppressions(
	_ context.Context, f store.SuppressionFilter, limit int,
) (found []store.Suppression, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, row := range slices.Backward(s.suppressions.all) {
		if len(found) == limit {
			break
		}
		if f.Matches(*row) {
			found = append(found, *row)
		}
	}
	return found, nil
}

func (s *Store) AddSuppressions(_ context.Context, list []store.Suppression) (added int, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.suppressions.add(list...), nil
}

func (s *Store) RemoveSuppression(_ context.Context, seq int64, event *store.Event) (removed bool, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	removed = s.suppressions.remove(seq)
	if removed && event != nil && s.subscribedLocked() {
		s.addEventLocked(*event)
	}
	return removed, nil
}

func (s *Store) AddReports(_ context.Context, reports ...store.Report) (added []bool, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.suppressions.dropExpiredKeys()
	for _, report := range reports {
		added = append(added, s.addReportLocked(report))
	}
	return added, nil
}

func (s *Store) addReportLocked(report store.Report) (added bool) {
	table := &s.suppressions
	for _, key := range report.Keys {
		if table.reports[key] {
			return false
		}
		table.reports[key] = true
	}
	if report.Suppression != nil {
		newSuppressions := table.add(*report.Suppression)
		if newSuppressions == 0 && len(report.Keys) == 0 {
			return false
		}
	}
	if report.Event != nil && s.subscribedLocked() {
		s.addEventLocked(*report.Event)
	}
	rec := s.lookupLocked(report.Message)
	if rec != nil && !rec.Erased {
		if report.Feedback != nil {
			(*store.Entry)(rec).AddFeedback(*report.Feedback)
		}
		if report.Bounced {
			table.bounced[rec] = true
		}
		if report.Complained {
			table.complained[rec] = true
		}
	}
	return true
}

func (s *Store) Anonymize(_ context.Context, address, digest string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	table := &s.suppressions
	for _, row := range slices.Clone(table.byAddress[address]) {
		if table.has(digest, row) {
			table.remove(row.Seq)
			continue
		}
		row.Address = digest
		row.Detail, row.Message = "", ""
		table.byAddress[digest] = append(table.byAddress[digest], row)
	}
	delete(table.byAddress, address)
	s.eraseEventsLocked(address)
	return nil
}
