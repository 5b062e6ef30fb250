package batch

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
)

// BenchmarkRow is what a batch adds to a send: reading a row, and noting it in the journal.
func BenchmarkRow(b *testing.B) {
	for _, file := range []struct{ name, header, row string }{
		{"rows.csv", "to,name,order\n", "user@example.com,张三,1042\n"},
		{"rows.jsonl", "", `{"to": "user@example.com", "params": {"name": "张三", "order": "1042"}}` + "\n"},
	} {
		b.Run(file.name, func(b *testing.B) {
			path := save(b, filepath.Join(b.TempDir(), file.name), file.header+strings.Repeat(file.row, b.N))
			j, _, err := openJournal(path+".journal", false, false)
			if err != nil {
				b.Fatal(err)
			}
			defer j.close()
			s := Source{Path: path, Common: mailpool.Message{Model: "m"}}
			b.ReportAllocs()
			b.ResetTimer()
			if err := s.each(func(r row) bool {
				j.noteEnded("", []delivery{{addressDigest(r.message.To[0]), contentDigest(&r.message)}}, nil)
				if r.err != nil || j.flush() != nil {
					b.Fatal("line", r.line, r.err)
				}
				return true
			}); err != nil {
				b.Fatal(err)
			}
		})
	}
}
