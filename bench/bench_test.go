package main

import (
	"bytes"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/testenv"
)

// Goroutines are not checked for leaks: smtppool's sweeper outlives its Close.
func TestMain(m *testing.M) {
	becomeSinkIfAsked()
	// Under the race detector, each of a hundred sinks would sleep for a second as it ends.
	os.Setenv("GORACE", "atexit_sleep_ms=0 "+os.Getenv("GORACE"))
	attachmentSize = 64 << 10
	m.Run()
}

func TestEveryCaseRuns(t *testing.T) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			var table, progress bytes.Buffer
			path := filepath.Join(t.TempDir(), "chart.svg")
			args := []string{"-cases", s.name, "-scale", "0.0001", "-rounds", "1", "-svg", path}
			if err := run(args, &table, &progress); err != nil {
				t.Fatal(err)
			}
			_, what, missing := strings.Cut(progress.String(), errMissing.Error()+": ")
			if missing {
				testenv.Missing(t, what)
			}
			row := regexp.QuoteMeta(s.title) + ` \| [\d,]+ \|( [\w-]+ [\d,]+)+ \| [\d.]+× \|\n`
			if !regexp.MustCompile(row).Match(table.Bytes()) {
				t.Errorf("the table is:\n%s", &table)
			}
			var svg struct {
				Texts []string `xml:"text"`
			}
			file, _ := os.ReadFile(path)
			if err := xml.Unmarshal(file, &svg); err != nil || !slices.Contains(svg.Texts, s.title) {
				t.Errorf("the chart says %q, %v", svg.Texts, err)
			}
		})
	}
}

func TestASenderThatDoesLessIsCaught(t *testing.T) {
	given, err := newMaterials(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	asked := scenario{signed: true, withText: true, withAttachment: true}
	for complaint, cheat := range map[string]struct {
		job    func(*job)
		number func(int) int
	}{
		"not signed":            {job: func(j *job) { j.signed = false }},
		"text part":             {job: func(j *job) { j.withText = false }},
		"attachment is missing": {job: func(j *job) { j.withAttachment = false }},
		"8 came, for 7":         {number: func(n int) int { return min(n, 7) }},
	} {
		open := func(j job, _ string) (*sender, error) {
			if cheat.job != nil {
				cheat.job(&j)
			}
			s, err := openMailpool(j)
			if err == nil && cheat.number != nil {
				send := s.callers[0]
				s.callers = []func(int) error{func(n int) error { return send(cheat.number(n)) }}
			}
			return s, err
		}
		e := contender{library: library{open: open}, job: job{scenario: asked, materials: given}}
		if _, err := e.measure(4); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("got %v, want an error with %q", err, complaint)
		}
	}
}

func TestLoad(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs SIGTERM, and the process metrics of Linux")
	}
	var report bytes.Buffer
	if err := run([]string{"load", "-for", "500ms", "-clients", "8", "-queue", "4"}, &report, io.Discard); err != nil {
		t.Fatal(err)
	}
	wants := []string{
		`\| 202 \| [1-9]`, `\| 429 \| [1-9]`, `memory: [1-9]`, `All [1-9][\d,]* accepted mails arrived`,
	}
	for _, want := range wants {
		if !regexp.MustCompile(want).Match(report.Bytes()) {
			t.Errorf("no %s in:\n%s", want, &report)
		}
	}
}
