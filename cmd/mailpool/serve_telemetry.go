package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/metrics"
	"github.com/mailpool/mailpool/tracing"
)

// telemetry is the service's metrics and, where the environment asks for them, its traces.
type telemetry struct {
	log     *slog.Logger
	metrics *metrics.Collector
	traces  *sdktrace.TracerProvider
}

func startTelemetry(ctx context.Context, log *slog.Logger) (*telemetry, error) {
	t := &telemetry{log: log, metrics: metrics.New()}
	if !wantsTraces() {
		return t, nil
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("tracing failed", "error", err) }))
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("tracing: %w", err)
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "mailpool")),
		resource.WithFromEnv())
	if err != nil { // service still has the attributes that could be read
		log.Warn("tracing goes without some of OTEL_RESOURCE_ATTRIBUTES", "error", err)
	}
	t.traces = sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	return t, nil
}

// wantsTraces reads the standard variables that the Go SDK leaves to its caller.
func wantsTraces() bool {
	exporter := strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER"))
	if exporter == "none" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return false
	}
	return exporter == "otlp" ||
		os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")+os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") != ""
}

// engineOptions returns the options that make an engine report to t.
func (t *telemetry) engineOptions() (opts engine.Options) {
	opts.OnResult = append(opts.OnResult, t.metrics.Observe)
	if t.traces != nil {
		tracer := tracing.New(t.traces)
		opts.OnSend = tracer.StartSend
		opts.OnAttempt = tracer.StartAttempt
	}
	return opts
}

// watch starts to collect m's metrics, and returns the handler of /metrics.
func (t *telemetry) watch(m *mailpool.Mailer) http.Handler {
	t.metrics.Watch(m)
	registry := prometheus.NewRegistry()
	registry.MustRegister(t.metrics, collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func (t *telemetry) flush() {
	if t.traces == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if err := t.traces.Shutdown(ctx); err != nil {
		t.log.Warn("the last spans were not exported", "error", err)
	}
}
