package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// result has each library's median rate, with mailpool's first.
type result struct {
	scenario
	rates []float64
}

func (r result) bestPeer() float64 { return slices.Max(r.rates[1:]) }

// lead is mailpool's rate as a multiple of the best peer's.
func (r result) lead() string {
	ratio := r.rates[0] / r.bestPeer()
	if ratio < 1 {
		return fmt.Sprintf("%.2f×", ratio)
	}
	return fmt.Sprintf("%.1f×", ratio)
}

type comparison struct {
	materials
	scale    float64
	rounds   int
	progress io.Writer
}

func compareCommand(args []string, dir string, stdout, stderr io.Writer) (err error) {
	c := comparison{progress: stderr}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	names := flags.String("cases", strings.Join(scenarioNames(), ","), "the `cases` to run")
	chartPath := flags.String("svg", "", "write a chart to `file`")
	flags.Float64Var(&c.scale, "scale", 1, "multiply the number of mails by `factor`")
	flags.IntVar(&c.rounds, "rounds", 5, "take the median of `n` runs on loopback; one is enough over a network")
	if err := parseFlags(flags, args, stderr); err != nil {
		return err
	}
	if c.scale <= 0 || c.rounds < 1 {
		return errors.New("-scale and -rounds must be above zero")
	}
	selected, err := selectScenarios(*names)
	if err != nil {
		return err
	}
	c.materials, err = newMaterials(dir)
	if err != nil {
		return err
	}
	var results []result
	for _, s := range selected {
		r, err := c.run(s)
		switch {
		case errors.Is(err, errMissing):
			fmt.Fprintln(stderr, "left out:", err)
		case err != nil:
			return err
		default:
			results = append(results, r)
		}
	}
	writeTable(stdout, results)
	if *chartPath == "" {
		return nil
	}
	return os.WriteFile(*chartPath, chart(results), 0o644)
}

// run measures one scenario. The libraries take turns, so that a busy spell on the machine slows them alike.
func (c comparison) run(s scenario) (result, error) {
	mails := func(n int) int { return max(connections, int(float64(n)*c.scale)) }
	contenders := make([]contender, 1+len(peers[s.store]))
	for i, l := range append([]library{ourLibrary}, peers[s.store]...) {
		contenders[i] = contender{library: l, job: job{scenario: s, materials: c.materials}}
		if err := contenders[i].tune(mails(s.theirs / 4)); err != nil {
			return result{}, err
		}
	}
	if s.server.RoundTrip > 0 {
		c.rounds = 1
	}
	runs := make([][]float64, len(contenders))
	for range c.rounds {
		for i, e := range contenders {
			count := s.theirs
			if i == 0 {
				count = s.ours
			}
			rate, err := e.measure(mails(count))
			if err != nil {
				return result{}, err
			}
			runs[i] = append(runs[i], rate)
		}
	}
	r := result{scenario: s}
	for i, rates := range runs {
		fmt.Fprintf(c.progress, "%-14s %-9s %-17s %.0f\n", s.name, contenders[i].name, contenders[i].encoding, rates)
		slices.Sort(rates)
		r.rates = append(r.rates, rates[len(rates)/2])
	}
	return r, nil
}

func writeTable(w io.Writer, results []result) {
	fmt.Fprintf(w, "Mails a second on %d connections. %s.\n\n", connections, machine())
	fmt.Fprint(w, "| Network | Case | mailpool | Peers | mailpool ÷ best peer |\n|---|---|--:|---|--:|\n")
	for _, r := range results {
		var theirs []string
		for i, peer := range peers[r.store] {
			theirs = append(theirs, peer.name+" "+thousands(r.rates[1+i]))
		}
		fmt.Fprintf(w, "| %s | %s | %s | %s | %s |\n",
			r.network(), r.title, thousands(r.rates[0]), strings.Join(theirs, ", "), r.lead())
	}
}

func machine() string {
	return fmt.Sprintf("%s, %s/%s, %d cores", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
}

func thousands[N int | float64](n N) string {
	digits := strconv.FormatFloat(float64(n), 'f', 0, 64)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}
