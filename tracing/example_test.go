package tracing_test

import (
	"context"
	"fmt"
	"log"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/tracing"
)

func Example() {
	// A service would pass its own provider, or otel.GetTracerProvider().
	recorder := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))
	m, err := mailpool.New(mailpool.Config{
		Servers: []mailpool.ServerConfig{{Name: "main", Host: "smtp.example.com"}},
		Models: []mailpool.ModelConfig{
			{Name: "reminder", From: "shop@example.com", Subject: "Your basket", Content: "<p>It is still here.</p>"},
		},
	}, mailpool.WithTracer(tracing.New(provider)))
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close(context.Background())

	ctx, request := provider.Tracer("shop").Start(context.Background(), "add to basket")
	defer request.End()
	id, err := m.Send(ctx, mailpool.Message{
		Model:  "reminder",
		To:     []string{"ada@example.com"},
		SendAt: time.Now().Add(24 * time.Hour),
	})
	if err != nil {
		log.Fatal(err)
	}
	// Tomorrow's delivery would be a child of this span.
	send := recorder.Ended()[0]
	fmt.Println(send.Name(), "within the request:", send.Parent().Equal(request.SpanContext()))

	if err := m.Cancel(ctx, id); err != nil {
		log.Fatal(err)
	}
	// Output: mailpool send within the request: true
}
