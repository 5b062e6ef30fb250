package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/template/values"
)

// onceFlag is a flag that may not be empty or repeated. A filter that an unset
// shell variable had emptied would otherwise match everything.
type onceFlag[T any] struct {
	into  *T
	parse func(string) (T, error)
	text  string
}

func once[T any](into *T, parse func(string) (T, error)) *onceFlag[T] {
	return &onceFlag[T]{into: into, parse: parse}
}

func (f *onceFlag[T]) String() string { return f.text }
func (f *onceFlag[T]) Type() string   { return "string" }

func (f *onceFlag[T]) Set(text string) (err error) {
	if strings.TrimSpace(text) == "" {
		return errors.New("it is empty")
	}
	if f.text != "" {
		return errors.New("it is given twice")
	}
	f.text = text
	*f.into, err = f.parse(text)
	return err
}

func asText(text string) (string, error) { return text, nil }

// firstArgOr returns a command's optional argument, or fallback if there is none.
func firstArgOr(args []string, fallback string) string {
	if len(args) == 0 {
		return fallback
	}
	return args[0]
}

// parseTime parses a date or a time. One without a zone is in the machine's zone.
func parseTime(text string) (time.Time, error) {
	at, ok := values.ParseTime(text, time.Local)
	if !ok || !at.HasDate || at.IsZero() {
		return time.Time{}, errors.New("write a date or a time, such as 2027-01-01, " +
			"2027-01-01T09:00 or 2027-01-01T09:00+08:00")
	}
	if !at.HasZone {
		return at.Time, checkLocalZone()
	}
	return at.Time, nil
}

// parsePast parses what parseTime does, or a duration such as 2h, which means that long ago.
func parsePast(text string) (time.Time, error) {
	ago, err := config.ParseDuration(text)
	if err == nil {
		return time.Now().Add(-ago.Abs()), nil
	}
	at, err := parseTime(text)
	if err != nil {
		err = fmt.Errorf("%w, or how long ago, such as 15m, 48h or 7d", err)
	}
	return at, err
}
