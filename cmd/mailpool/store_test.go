//go:build unix

package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv"
)

func TestServeKeepsItsMailThroughAKillByDefault(t *testing.T) {
	p := newProject(t, inbox.Options{})
	service := p.serve("")
	p.run(exitOK, "pause hello")
	service.send()
	if err := service.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	p.run(exitOK, "resume hello")
	p.serve("")
	p.arrival(1)
}

func TestOnlyWhatNeedsTheDefaultStoreCreatesIt(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.run(exitOK, "send closed --to ada@example.com")
	p.run(exitUsage, "send closed --to ada@example.com --enqueue").logs("mailpool serve", "mailpool.db")
	p.run(exitUsage, "queue list").logs("there is none yet")

	p.write("news.yml", fmt.Sprintf(`
servers: [{name: main, host: 127.0.0.1, port: %d, security: none}]
models: [{name: news, from: shop@example.com, subject: News, content: Hello, suppress: true}]`, p.inbox.Port()))
	p.run(exitOK, "check -c news.yml").prints("news.db")
	p.run(exitOK, "render news -c news.yml")
	p.run(exitOK, "send news -c news.yml --to ada@example.com --dry-run")
	p.run(exitOK, "send news -c news.yml --to ada@example.com --inbox saved")
	p.run(exitOK, "queue cancel --model news -c news.yml --dry-run").prints("would cancel 0")
	p.run(exitOK, "erase ada@example.com -c news.yml --dry-run").prints("would erase 0")
	for _, reading := range []string{"queue list", "queue export", "suppress list", "suppress export"} {
		p.run(exitOK, reading+" -c news.yml")
	}
	stores := p.glob("*.db*")
	if len(stores) > 0 {
		t.Fatalf("there is %v", stores)
	}

	p.run(exitOK, "suppress add bob@example.com -c news.yml")
	p.run(exitOK, "send news -c news.yml --to bob@example.com").prints("suppressed")
	p.received("ada")
}

func TestACommandNeverFallsBackToMemory(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.write("mailpool.db", "This file is not a database, though it has the default store's name.")
	p.run(exitFailure, "send closed --to ada@example.com").logs("mailpool.db", "set store")
	p.run(exitFailure, "serve --listen 127.0.0.1:0").logs("mailpool.db", "set store")
	p.received("")
}

func TestNoTemplateReadsTheDefaultStore(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.serve("").stop()
	p.write("leak.ftl", `<#include "mailpool.db" parse=false>`)
	p.write("mailpool.yaml", `
servers: [{name: main, host: 127.0.0.1}]
models: [{name: leak, from: shop@example.com, subject: Hi, template: leak.ftl}]`)
	printed := p.run(exitUsage, "render leak").stdout.String()
	if strings.Contains(printed, "SQLite") {
		t.Error("the store was printed")
	}
}

func TestASendThatStopsWaitingSaysWhoWillDeliver(t *testing.T) {
	testenv.SkipIfShort(t)
	p := newProject(t, inbox.Options{})
	service := p.serve("")
	p.run(exitOK, "pause closed")
	p.run(exitWaiting, "send closed --to ada@example.com --timeout 1s").logs("the running service will deliver it")
	service.stop()
	p.run(exitWaiting, "send closed --to bob@example.com --timeout 1s").logs("send --drain")
}

func TestAStopThatLosesMailFails(t *testing.T) {
	p := newProject(t, inbox.Options{Hook: refuse("", "451 4.3.0 Later")})
	p.configure("", "store: memory")
	service := p.serve("--drain 10ms")
	service.signal(syscall.SIGTERM, service.send())
	service.awaitLog("1 unsent message lost")
	_ = service.cmd.Wait() // the exit status is checked instead
	status := service.cmd.ProcessState.ExitCode()
	if status != exitFailure {
		t.Errorf("it exited with %d", status)
	}
}
