package crash

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/examples/shop"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// writeReceiptModels returns a config whose models all send the starter's receipt, with its layout and its
// messages. With distinct, each model has a template file of its own.
func writeReceiptModels(b *testing.B, models int, distinct bool) (config string) {
	dir := b.TempDir()
	check(os.CopyFS(dir, shop.Files))
	receipt := must(os.ReadFile(filepath.Join(dir, "templates", "order.ftlh")))
	var text strings.Builder
	text.WriteString("store: memory\ntemplate_root: templates\n")
	fmt.Fprintf(&text, "servers: [{name: main, host: 127.0.0.1, port: %d, security: none}]\n", startSink(b).Port())
	text.WriteString("models:\n")
	const sharedKeys = "from: shop@example.com, subject: Your order, params: {currency: €}, date_params: [shipped_at]"
	for n := range models {
		template := "templates/order.ftlh"
		if distinct {
			template = fmt.Sprintf("templates/order%d.ftlh", n)
			check(os.WriteFile(filepath.Join(dir, template), fmt.Append(receipt, n), 0o600))
		}
		fmt.Fprintf(&text, "  - {name: order%d, template: %s, %s}\n", n, template, sharedKeys)
	}
	config = filepath.Join(dir, "models.yaml")
	check(os.WriteFile(config, []byte(text.String()), 0o600))
	return config
}

// withManyModels reports the processor time and the peak memory of a service, for 10 and 1,000 models.
func withManyModels(b *testing.B, measure func(b *testing.B, config string)) {
	if _, err := os.Stat("/proc/self/schedstat"); err != nil {
		b.Skip("time and memory are read from /proc")
	}
	harness.Binary(b)
	for _, templates := range []string{"shared", "distinct"} {
		for _, models := range []int{10, 1000} {
			b.Run(fmt.Sprint(templates, "/", models), func(b *testing.B) {
				measure(b, writeReceiptModels(b, models, templates == "distinct"))
			})
		}
	}
}

// repeatOn runs the benchmark's loop, and reports what that costs a service.
func repeatOn(b *testing.B, s *harness.Service, work func()) {
	before := cpuSoFar(s.Process)
	for b.Loop() {
		work()
	}
	b.ReportMetric((cpuSoFar(s.Process)-before).Seconds()*1000/float64(b.N), "cpu-ms")
	b.ReportMetric(s.PeakMB(), "peak-MB")
}

func BenchmarkModelsStart(b *testing.B) {
	withManyModels(b, func(b *testing.B, config string) {
		for b.Loop() {
			s := harness.Serve(b, config)
			b.ReportMetric(cpuSoFar(s.Process).Seconds()*1000, "cpu-ms")
			b.ReportMetric(s.PeakMB(), "peak-MB")
			s.Kill()
		}
	})
}

func BenchmarkModelsReload(b *testing.B) {
	withManyModels(b, func(b *testing.B, config string) {
		s := harness.Serve(b, config)
		repeatOn(b, s, s.Reload)
	})
}

// BenchmarkModelsPreview previews an edit of the layout, as the editor does while someone types.
func BenchmarkModelsPreview(b *testing.B) {
	withManyModels(b, func(b *testing.B, config string) {
		dir := filepath.Dir(config)
		params := must(os.ReadFile(filepath.Join(dir, "params", "order.json")))
		layout := must(os.ReadFile(filepath.Join(dir, "templates", "layout.ftlh")))
		request := fmt.Sprintf(`{"model": "order0", "params": %s, "changes": {"layout.ftlh": %q}}`,
			params, string(layout)+"!")
		s := harness.Serve(b, config)
		preview := func() {
			answer := s.Request("POST", "/dashboard/preview", request, http.StatusOK)
			if !strings.Contains(answer, "Dragon Well") {
				b.Fatal(answer)
			}
		}
		preview() // the first also works out which model uses which file
		repeatOn(b, s, preview)
	})
}
