package main

import (
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

// console is standard error, safe for concurrent use. On a terminal it can
// keep a status line below whatever else is written.
type console struct {
	terminal bool

	mu     sync.Mutex // guards the rest
	out    io.Writer
	status string
}

func newConsole(out io.Writer) *console {
	file, ok := out.(*os.File)
	return &console{out: out, terminal: ok && term.IsTerminal(int(file.Fd()))}
}

// Write prints p above the status line. p must consist of whole lines.
func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status == "" {
		return c.out.Write(p)
	}
	_, err := io.WriteString(c.out, c.eraserLocked()+string(p)+c.status)
	return len(p), err
}

// setStatus replaces the status line. An empty one removes it.
func (c *console) setStatus(status string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if status != c.status {
		_, _ = io.WriteString(c.out, c.eraserLocked()+status)
		c.status = status
	}
}

// eraserLocked returns the text that blanks the status line. It uses spaces, since Windows may not obey escape codes.
func (c *console) eraserLocked() string {
	return "\r" + strings.Repeat(" ", len(c.status)) + "\r"
}
