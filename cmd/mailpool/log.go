package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
)

// logger writes to standard error from level up, or everything with --verbose.
func (a *app) logger(level slog.Level) *slog.Logger {
	if a.verbose {
		level = slog.LevelDebug
	}
	if a.jsonLog != nil {
		return newJSONLogger(a.jsonLog, level)
	}
	return slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: level}))
}

// setLogFormat takes the value of --log-format. With json, every line of standard error is a JSON object.
func (a *app) setLogFormat(format string) error {
	switch strings.ToLower(format) {
	case "text":
		return nil
	case "json":
		if a.jsonLog != nil { // the flag is given twice
			return nil
		}
		a.jsonLog = a.stderr
		a.stderr = newConsole(plainLines{newJSONLogger(a.jsonLog, slog.LevelInfo)})
		slog.SetDefault(a.logger(slog.LevelWarn)) // for libraries that log by themselves
		return nil
	}
	return errors.New("use text or json")
}

func newJSONLogger(out io.Writer, level slog.Level) *slog.Logger {
	return slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level, ReplaceAttr: asInText}))
}

// asInText writes a duration or a network address as the text log does, and not as nanoseconds or a struct.
func asInText(_ []string, attr slog.Attr) slog.Attr {
	if value, ok := attr.Value.Any().(fmt.Stringer); ok && attr.Value.Kind() != slog.KindTime {
		return slog.String(attr.Key, value.String())
	}
	return attr
}

// plainLines is a writer that turns each line of plain text into a log record.
type plainLines struct{ log *slog.Logger }

// levelByPrefix gives the log level of a line that starts with one of these prefixes. Any other line is info.
var levelByPrefix = map[string]slog.Level{errorPrefix: slog.LevelError, "warning: ": slog.LevelWarn}

func (p plainLines) Write(text []byte) (int, error) {
	message := strings.TrimSpace(string(text))
	level := slog.LevelInfo
	for prefix, itsLevel := range levelByPrefix {
		if rest, ok := strings.CutPrefix(string(text), prefix); ok {
			message = strings.TrimSpace(rest)
			level = itsLevel
		}
	}
	p.log.Log(context.Background(), level, message)
	return len(text), nil
}
