package tracing_test

import (
	"testing"

	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/mailpooltest"
	"github.com/mailpool/mailpool/tracing"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestDeliveryIsTiedToItsSend(t *testing.T) {
	for to, want := range map[string]codes.Code{"ada@example.com": codes.Unset, "bad@example.com": codes.Error} {
		recorder := tracetest.NewSpanRecorder()
		provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))
		m, inbox := mailpooltest.Open(t, "../testdata/mailpool.xml", mailpool.WithTracer(tracing.New(provider)))
		inbox.Refuse("bad@example.com", "550 no such user")

		ctx, request := provider.Tracer("shop").Start(t.Context(), "request")
		if _, err := m.SendFixed(ctx, "closed", to); err != nil {
			t.Fatal(err)
		}
		if err := m.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
		spans := map[string]sdktrace.ReadOnlySpan{}
		for _, span := range recorder.Ended() {
			spans[span.Name()] = span
		}
		send, deliver := spans["mailpool send"], spans["mailpool deliver"]
		if send == nil || deliver == nil {
			t.Fatalf("the spans are %v", spans)
		}
		if !send.Parent().Equal(request.SpanContext()) || deliver.Parent().SpanID() != send.SpanContext().SpanID() {
			t.Errorf("to %s: the spans are not a chain", to)
		}
		got := deliver.Status().Code
		if got != want {
			t.Errorf("to %s: the delivery's status is %v, want %v", to, got, want)
		}
	}
}
