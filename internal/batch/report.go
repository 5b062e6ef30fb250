package batch

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine/spreadsheet"
	"github.com/mailpool/mailpool/internal/store"
)

// Besides a recipient's state, a report has these outcomes.
const (
	bad       mailpool.State = "bad"       // refused before it was queued
	good      mailpool.State = "good"      // in a dry run
	skipped   mailpool.State = "skipped"   // it repeats an earlier row, by its key, or its recipient has been erased
	withdrawn mailpool.State = "withdrawn" // queued, and taken back as the run stopped
	unsent    mailpool.State = "unsent"    // the run stopped before it
)

// record is the outcome for one recipient of a row.
type record struct {
	Address    string
	State      mailpool.State
	ID, Detail string
}

// report collects records in any order, and writes them in the order of the file's lines. Until then they
// wait in a temporary file. A nil report ignores them.
type report struct {
	path string
	file *os.File

	mu      sync.Mutex // guards the rest
	spool   *bufio.Writer
	size    int64
	index   []spooled
	amended map[string]mailpool.Status // by id: what became of messages after they were recorded as queued
}

const firstColumn = spreadsheet.BOM + "line"

// spooled says where in the temporary file the record for a line is.
type spooled struct {
	line, size int32
	at         int64
}

// openReport prepares a report at path, which must not be one of the other files.
func openReport(path string, others ...string) (*report, error) {
	info, err := os.Stat(path)
	if err == nil {
		for _, other := range others {
			same, err := os.Stat(other)
			isOther := err == nil && os.SameFile(info, same)
			if isOther || info.IsDir() {
				return nil, fmt.Errorf("--report: %s is the batch itself, its journal or a folder; name another file",
					path)
			}
		}
		if info.Size() > 0 && !strings.EqualFold(filepath.Ext(path), ".csv") && !isReport(path) {
			return nil, fmt.Errorf("--report: %s is no earlier report, and would be overwritten; name a .csv file",
				path)
		}
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".report-*")
	if err != nil {
		return nil, fmt.Errorf("--report: %w", err)
	}
	// Where the system lets an open file be removed, this keeps a kill from leaving it behind.
	_ = os.Remove(file.Name())
	return &report{path: path, file: file, spool: bufio.NewWriter(file), amended: map[string]mailpool.Status{}}, nil
}

// isReport reports whether a file is an earlier report. It keeps a typo in --report from erasing the store,
// the config or a template.
func isReport(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := bufio.NewReader(file).Peek(len(firstColumn)) // a shorter file is no report
	return string(start) == firstColumn
}

func (r *report) add(line int, rec record) {
	if r == nil || line == 0 {
		return
	}
	text, _ := json.Marshal(rec) // strings cannot fail
	r.mu.Lock()
	defer r.mu.Unlock()
	_, _ = r.spool.Write(text) // Flush will return any error
	r.index = append(r.index, spooled{line: int32(line), size: int32(len(text)), at: r.size})
	r.size += int64(len(text))
}

// addRow gives all of a row's recipients one outcome.
func (r *report) addRow(row *row, state mailpool.State, id, detail string) {
	if r == nil {
		return
	}
	var addresses []string
	dropRecipients(&row.message, func(address string, _ delivery) bool {
		addresses = append(addresses, address)
		return false
	})
	if state == bad || len(addresses) == 0 {
		addresses = []string{strings.Join(slices.Concat(row.message.To, row.message.Cc, row.message.Bcc), ", ")}
	}
	for _, address := range addresses {
		r.add(row.line, record{address, state, id, detail})
	}
}

// addStatus records a status for each of its recipients. line is 0 for a message that an earlier run queued: its row
// is recorded when it is read, and this status amends that record.
func (r *report) addStatus(line int, status mailpool.Status) {
	if r == nil {
		return
	}
	if line == 0 && status.State.Final() {
		r.amend(status)
	}
	for _, to := range store.Named(&status) {
		r.add(line, recordOf(status, to.Address))
	}
}

func (r *report) amend(status mailpool.Status) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.amended[status.ID] = status
	}
}

func recordOf(status mailpool.Status, address string) record {
	rec := record{address, status.State, status.ID, status.Error}
	for _, to := range status.Recipients {
		if strings.EqualFold(to.Address, address) {
			rec.State = to.State
			if to.Code != 0 {
				rec.Detail = strconv.Itoa(to.Code) + " " + to.Reply
			}
		}
	}
	return rec
}

// close writes the report. If the run failed before its first row, the previous run's report is left as it is.
func (r *report) close(failed bool) (err error) {
	if r == nil {
		return nil
	}
	defer os.Remove(r.file.Name())
	defer r.file.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	err = r.spool.Flush()
	if err == nil && (len(r.index) > 0 || !failed) {
		err = r.writeLocked()
	}
	if err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	return nil
}

func (r *report) writeLocked() error {
	out, err := os.Create(r.path)
	if err != nil {
		return err
	}
	sheet := spreadsheet.NewWriter(out)
	sheet.Row(firstColumn, "address", "outcome", "id", "detail")
	slices.SortStableFunc(r.index, func(a, b spooled) int { return cmp.Compare(a.line, b.line) })
	for i := 0; i < len(r.index) && err == nil; i++ {
		var rec record
		text := make([]byte, r.index[i].size)
		_, err = r.file.ReadAt(text, r.index[i].at)
		if err == nil {
			err = json.Unmarshal(text, &rec)
		}
		if status, ok := r.amended[rec.ID]; ok && !rec.State.Final() {
			rec = recordOf(status, rec.Address)
		}
		sheet.Row(strconv.Itoa(int(r.index[i].line)), rec.Address, string(rec.State), rec.ID, rec.Detail)
	}
	return errors.Join(err, sheet.Flush(), out.Close())
}

// reportRest records the rows that have no outcome, and those that a stopped run did not come to.
func (b *Batch) reportRest(ctx context.Context, stopped bool) {
	if b.report == nil {
		return
	}
	lines := map[int]string{}
	for id, p := range b.listPending() {
		lines[p.line] = id
	}
	summary, _ := b.Progress()
	if !stopped || summary.Rows == 0 || b.Source.isPipe() {
		return
	}
	_ = b.Source.each(func(r row) bool { // the run has already reported any error in the file
		id := lines[r.line]
		switch {
		case id != "":
			b.report.addRow(&r, mailpool.StateQueued, id, "")
		case r.line <= b.lastRead:
		case r.err != nil:
			b.report.addRow(&r, bad, "", r.err.Error())
		default:
			dropped := b.dropFinished(ctx, &r)
			if !dropped.all {
				b.report.addRow(&r, unsent, "", "")
			}
		}
		return true
	})
}
