package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/httpapi"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/submission"
)

type serveOptions struct {
	configPath string
	listen     string
	drain      time.Duration
	inbox      *inbox.Inbox // takes the place of every server, if set
	store      string       // takes the place of the config's, if set
	quiet      bool
	started    func(m *mailpool.Mailer, url string) // may be nil
}

func (a *app) serveCommand() *cobra.Command {
	var opts serveOptions
	var inboxDir string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the service: the HTTP API, the dashboard and the delivery of queued mail",
		Long: `Run the service: the HTTP API, the dashboard and the delivery of queued mail.

If the config names no store, the service keeps its mail in a SQLite file, whose
path "mailpool check" prints. To listen beyond loopback, it needs http.tokens.

SIGHUP or "mailpool reload" reloads the config. On SIGTERM the service stops
accepting mail, goes on sending for as long as --drain allows, and exits.`,
		Example: `  mailpool serve
  mailpool serve --inbox inbox --listen 127.0.0.1:9000`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			opts.configPath, err = a.configPath()
			if err != nil {
				return err
			}
			if inboxDir != "" {
				opts.inbox, err = startInbox(inboxDir, true)
				if err != nil {
					return err
				}
				defer opts.inbox.Close()
			}
			return a.serve(cmd.Context(), opts)
		},
	}
	cmd.Flags().StringVar(&opts.listen, "listen", "",
		"listen on `ADDR` instead of the config's http.listen (default 127.0.0.1:8025)")
	cmd.Flags().StringVar(&inboxDir, "inbox", "", inboxUsage)
	cmd.Flags().DurationVar(&opts.drain, "drain", 30*time.Second, "how long to go on sending after SIGTERM")
	_ = cmd.MarkFlagDirname("inbox")
	return cmd
}

// service is a running "serve".
type service struct {
	serveOptions
	app      *app
	mailer   *mailpool.Mailer
	log      *slog.Logger
	listener net.Listener
	// These are nil unless the config has submission.
	smtpListener   net.Listener
	submission     *submission.Server
	publicListener net.Listener // nil unless the config has http.public_listen
}

func (a *app) serve(ctx context.Context, opts serveOptions) error {
	a.configFlag = opts.configPath
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	defer signal.Stop(reload)
	svc := &service{serveOptions: opts, app: a, log: a.logger(slog.LevelInfo)}
	if opts.quiet {
		svc.log = a.logger(slog.LevelError)
	}

	// Nothing is sent from a durable store until the service is sure to start.
	cfg, err := svc.loadConfig()
	if err != nil {
		return err
	}
	svc.listener, err = net.Listen("tcp", svc.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer svc.listener.Close()
	if cfg.Submission != nil {
		svc.smtpListener, err = net.Listen("tcp", cfg.Submission.Listen)
		if err != nil {
			return fmt.Errorf("submission.listen: %w", err)
		}
		defer svc.smtpListener.Close()
	}
	if cfg.HTTP.PublicListen != "" {
		svc.publicListener, err = net.Listen("tcp", cfg.HTTP.PublicListen)
		if err != nil {
			return fmt.Errorf("http.public_listen: %w", err)
		}
		defer svc.publicListener.Close()
	}
	telemetry, err := startTelemetry(ctx, svc.log)
	if err != nil {
		return err
	}
	defer telemetry.flush()
	engineOpts := telemetry.engineOptions()
	engineOpts.Logger = svc.log
	engineOpts.Store = svc.store
	if a.defaultStore != "" {
		engineOpts.DefaultStore = cfg.Store
	}
	apiOpts := []httpapi.Option{httpapi.WithLogger(svc.log)}
	if svc.inbox != nil {
		engineOpts.Redirect = svc.inbox.Addr()
		apiOpts = append(apiOpts, httpapi.WithInbox(svc.inbox))
	}
	eng, err := engine.Open(svc.configPath, engineOpts)
	if err != nil {
		return a.explainStore(err)
	}
	svc.mailer = (*mailpool.Mailer)(eng)
	if eng.Durable() {
		suspendBetweenWrites(ctx, eng)
	}
	if svc.inbox != nil && svc.store == "" {
		a.borrowEdits(ctx, eng, cfg)
	}
	api, err := httpapi.New(svc.mailer, append(apiOpts, httpapi.WithMetrics(telemetry.watch(svc.mailer)))...)
	if err != nil {
		return errors.Join(err, svc.mailer.Close(ctx))
	}
	return svc.run(ctx, api, reload)
}

func (s *service) run(ctx context.Context, api *httpapi.Handler, reload <-chan os.Signal) error {
	stopped := make(chan error, 2)
	var servers []*http.Server
	serve := func(l net.Listener, handler http.Handler) {
		// The handler sets the deadlines for bodies and answers, which vary by route.
		server := &http.Server{
			Handler:           handler,
			ReadHeaderTimeout: 10 * time.Second,
			IdleTimeout:       2 * time.Minute,
			MaxHeaderBytes:    64 << 10,
			ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		}
		servers = append(servers, server)
		go func() { stopped <- server.Serve(l) }()
	}
	serve(s.listener, api)
	if s.publicListener != nil {
		serve(s.publicListener, api.Public())
		s.log.Info("serving the public routes", "address", s.publicListener.Addr())
	}
	url := "http://" + s.listener.Addr().String()
	if s.smtpListener != nil {
		s.submission = submission.Serve(s.smtpListener, (*engine.Engine)(s.mailer), s.log)
		s.log.Info("taking mail by SMTP", "address", s.smtpListener.Addr())
	}
	s.log.Info("listening", "url", url)
	if s.started != nil {
		s.started(s.mailer, url)
	}
	for {
		select {
		case <-reload:
			err := s.reload(ctx)
			if err != nil {
				s.log.Error("reload failed; the old config goes on", "error", err)
			}
			answerReload(err)
		case err := <-stopped:
			return failure{errors.Join(err, s.shutDown(servers, api))}
		case <-ctx.Done():
			return s.shutDown(servers, api)
		}
	}
}

// shutDown drains the queue, and then stops the servers. Meanwhile they answer reads as usual, and sends with 503.
func (s *service) shutDown(servers []*http.Server, api *httpapi.Handler) error {
	s.log.Info("draining", "for", s.drain)
	drainCtx, cancel := context.WithTimeout(context.Background(), s.drain)
	defer cancel()
	err := s.mailer.Close(drainCtx)
	api.Drain()
	shutdownCtx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if s.submission != nil {
		s.submission.Shutdown(shutdownCtx)
	}
	for _, server := range servers {
		if server.Shutdown(shutdownCtx) != nil {
			server.Close()
		}
	}
	unsent, ok := errors.AsType[*mailpool.UnsentError](err)
	if ok && s.inbox == nil {
		return failure{fmt.Errorf("%s lost with the memory store; a durable store keeps mail through a stop",
			plural(unsent.Count, "unsent message"))}
	}
	if !ok && err != nil {
		return failure{err}
	}
	return nil
}

// loadConfig loads the config, and refuses one that would let strangers send. The first call fixes s.listen.
func (s *service) loadConfig() (mailpool.Config, error) {
	cfg, err := s.app.loadConfig(always)
	if err != nil {
		return cfg, err
	}
	s.listen = cmp.Or(s.listen, cfg.HTTP.Listen)
	if len(cfg.HTTP.Tokens) == 0 && !isLoopback(s.listen) {
		return cfg, fmt.Errorf("with no http.tokens in the config, anyone who reaches %s could send mail: "+
			"add a token, or listen on loopback, as 127.0.0.1:8025", s.listen)
	}
	return cfg, errors.Join(
		config.CheckTokens(cfg.HTTP),
		config.CheckHookSecrets(cfg.Servers...),
		submission.Check(cfg.Submission),
	)
}

func (s *service) reload(ctx context.Context) error {
	cfg, err := s.loadConfig()
	if err != nil {
		return err
	}
	old := s.mailer.Config()
	if cfg.HTTP.Listen != old.HTTP.Listen || cfg.HTTP.PublicListen != old.HTTP.PublicListen {
		s.log.Warn("a new http.listen or public_listen takes a restart", "listening", s.listen)
	}
	moved := cfg.Submission != nil && old.Submission != nil && old.Submission.Listen != cfg.Submission.Listen
	added := cfg.Submission != nil && s.smtpListener == nil
	if moved || added {
		s.log.Warn("a new submission.listen takes a restart")
	}
	return s.mailer.Reconfigure(ctx, cfg)
}

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}
