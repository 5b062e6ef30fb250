package compose

import "github.com/mailpool/mailpool/internal/mime/header"

// oneLine returns value, and fails the message if value would not stay on one line of the named field.
func (w *writer) oneLine(name, value string) string {
	w.fail(header.CheckLine(name, value))
	return value
}

func (w *writer) addressHeader(name, list string) {
	var err error
	w.buf, err = header.AppendAddresses(w.buf, name, list)
	w.fail(err)
}

func (w *writer) customHeader(name, value string) {
	var err error
	w.buf, err = header.AppendCustom(w.buf, name, value)
	w.fail(err)
}
