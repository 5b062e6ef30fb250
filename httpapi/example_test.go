package httpapi_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/httpapi"
)

// This mounts the API under /mail/, and sends a message through it.
func Example() {
	const token = "an-example-token-of-sufficient-length"
	mailer, err := mailpool.New(mailpool.Config{
		Servers: []mailpool.ServerConfig{{Name: "main", Host: "smtp.example.com"}},
		Models:  []mailpool.ModelConfig{{Name: "alert", From: "shop@example.com", Subject: "Alert"}},
		HTTP:    mailpool.HTTPConfig{Tokens: []mailpool.TokenConfig{{Name: "shop", Token: token}}},
	}, mailpool.DryRun()) // leave out DryRun to send real mail
	if err != nil {
		log.Fatal(err)
	}
	defer mailer.Close(context.Background())

	api, err := httpapi.New(mailer)
	if err != nil {
		log.Fatal(err)
	}
	defer api.Drain()
	mux := http.NewServeMux()
	mux.Handle("/mail/", http.StripPrefix("/mail", api))

	body := `{"model": "alert", "to": "ops@example.com", "content": "<p>The disk is full.</p>"}`
	request := httptest.NewRequest(http.MethodPost, "/mail/v1/messages", strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	response := httptest.NewRecorder()
	mux.ServeHTTP(response, request)
	fmt.Println(response.Code)
	// Output: 202
}

// This keeps the API on a private address, and serves only the public routes to the internet.
func ExampleHandler_Public() {
	mailer, err := mailpool.Open("mailpool.yaml")
	if err != nil {
		log.Fatal(err)
	}
	api, err := httpapi.New(mailer)
	if err != nil {
		log.Fatal(err)
	}

	public := &http.Server{Addr: ":8080", Handler: api.Public(), ReadHeaderTimeout: 10 * time.Second}
	go func() { log.Fatal(public.ListenAndServe()) }()

	private := &http.Server{Addr: "127.0.0.1:8025", Handler: api, ReadHeaderTimeout: 10 * time.Second}
	private.RegisterOnShutdown(api.Drain)
	log.Fatal(private.ListenAndServe())
}
