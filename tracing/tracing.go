// Package tracing records a mailer's work as OpenTelemetry spans. Pass the result of [New] to [mailpool.WithTracer]:
//
//	tracer := tracing.New(otel.GetTracerProvider())
//	m, err := mailpool.Open("mailpool.xml", mailpool.WithTracer(tracer))
//
// # The spans
//
// "mailpool send" is a producer span in the trace of the context that the send is given. It covers checking,
// rendering and queueing the message. Its status is an error if the message was not queued.
//
// "mailpool deliver" is a consumer span for one attempt at delivery. It is a child of the send, even when another
// process makes the attempt, because the trace's context is stored with the message. It has the attributes
// mailpool.state, mailpool.server, mailpool.attempts and mailpool.reply_code.
//
// Both have messaging.system, which is "mailpool", the model's name as messaging.destination.name, and the
// message's id as messaging.message.id. No span holds an address, a subject or a body.
package tracing

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/mailpool/mailpool"
)

// The semantic conventions for messaging.
const (
	systemKey = attribute.Key("messaging.system")
	modelKey  = attribute.Key("messaging.destination.name")
	idKey     = attribute.Key("messaging.message.id")
)

// traceParent is the W3C header whose value is stored with the mail.
const traceParent = "traceparent"

type tracer struct{ trace.Tracer }

// New returns a tracer that records its spans with provider. Pass it to [mailpool.WithTracer].
func New(provider trace.TracerProvider) mailpool.Tracer {
	return tracer{provider.Tracer("github.com/mailpool/mailpool/tracing")}
}

func (t tracer) StartSend(ctx context.Context, model string) (string, func(string, error)) {
	ctx, span := t.Start(ctx, "mailpool send", trace.WithSpanKind(trace.SpanKindProducer),
		trace.WithAttributes(systemKey.String("mailpool"), modelKey.String(model)))
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceParent], func(id string, err error) {
		if err != nil {
			span.SetStatus(codes.Error, "not queued") // the error may quote an address or a param
		} else {
			span.SetAttributes(idKey.String(id))
		}
		span.End()
	}
}

func (t tracer) StartAttempt(parent string, status mailpool.Status) func(mailpool.Status) {
	ctx := propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{traceParent: parent})
	_, span := t.Start(ctx, "mailpool deliver", trace.WithSpanKind(trace.SpanKindConsumer),
		trace.WithAttributes(systemKey.String("mailpool"), modelKey.String(status.Model), idKey.String(status.ID)))
	return func(after mailpool.Status) {
		span.SetAttributes(
			attribute.String("mailpool.state", string(after.State)),
			attribute.String("mailpool.server", after.Server),
			attribute.Int("mailpool.attempts", after.Attempts))
		n := len(after.History)
		if n > 0 {
			span.SetAttributes(attribute.Int("mailpool.reply_code", after.History[n-1].Code))
		}
		if after.Error != "" {
			span.SetStatus(codes.Error, "not accepted")
		}
		span.End()
	}
}
