package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// The parsers in this file return errors such as "is too large", which the reader puts after the quoted value.

// noCap in a server's limit overrides a provider's cap, which zero would not.
const noCap = -1

func parseInt(s string) (int, error) {
	n, err := strconv.ParseInt(s, 10, 32)
	if errors.Is(err, strconv.ErrRange) {
		return 0, errors.New("is too large")
	}
	if err != nil {
		return 0, errors.New("is not a whole number")
	}
	return int(n), nil
}

func atLeast(least int) func(string) (int, error) {
	return func(s string) (int, error) {
		n, err := parseInt(s)
		if err == nil && n < least {
			err = fmt.Errorf("must be at least %d", least)
		}
		return n, err
	}
}

// parseCap reads a limit. It returns noCap for "0" and for "none".
func parseCap(s string) (int, error) {
	if s == "0" || strings.EqualFold(s, "none") {
		return noCap, nil
	}
	return atLeast(0)(s)
}

func parseBool(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("is neither true nor false")
}

// ParseDuration is [time.ParseDuration] with the unit d, for 24 hours, which comes first: 30d, or 1d12h.
func ParseDuration(s string) (time.Duration, error) {
	count, rest, hasDays := strings.Cut(s, "d")
	if !hasDays {
		return time.ParseDuration(s)
	}
	days, err := strconv.ParseFloat(count, 64)
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(strconv.FormatFloat(24*days, 'f', -1, 64) + "h" + rest)
}

func parseDuration(s string) (time.Duration, error) {
	d, err := ParseDuration(strings.ToLower(strings.ReplaceAll(s, " ", "")))
	if err != nil {
		return 0, errors.New("is not a duration such as 500ms, 90s, 10m, 72h or 30d")
	}
	if d <= 0 {
		return 0, errors.New("must be longer than zero")
	}
	return d, nil
}

// parseRate reads COUNT/DURATION, where a duration of one unit may leave out
// its 1. "none" is the zero Rate.
func parseRate(s string) (queue.Rate, error) {
	if strings.EqualFold(s, "none") {
		return queue.Rate{}, nil
	}
	count, per, _ := strings.Cut(strings.ReplaceAll(s, " ", ""), "/")
	if !strings.ContainsAny(per, "0123456789") {
		per = "1" + per
	}
	n, countErr := atLeast(1)(count)
	d, perErr := parseDuration(per)
	if countErr != nil || perErr != nil {
		return queue.Rate{}, errors.New("is not a rate such as 14/s, 30/m, 5/10m or 2000/24h")
	}
	return queue.Rate{Count: n, Per: d}, nil
}

var sizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:([KMGT])I?)?B?$`)

// parseSize reads a number of bytes. Its units are powers of 1024.
func parseSize(s string) (int64, error) {
	if strings.EqualFold(s, "none") {
		return 0, nil
	}
	match := sizePattern.FindStringSubmatch(strings.ToUpper(s))
	if match == nil {
		return 0, errors.New("is not a size such as 512KB, 100MB or 1GB")
	}
	size, _ := strconv.ParseFloat(match[1], 64)
	if match[2] != "" {
		size = math.Ldexp(size, 10*(1+strings.Index("KMGT", match[2])))
	}
	if size >= math.MaxInt64 {
		return 0, errors.New("is too large")
	}
	return int64(math.Ceil(size)), nil
}

func pointer[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(s string) (*T, error) {
		v, err := parse(s)
		return &v, err
	}
}
