package browser

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/mailpool/mailpool/internal/testenv"
)

// firefoxPrefs keep Firefox off the network: it resolves no name, and its proxy is a closed port.
const firefoxPrefs = `
user_pref("marionette.port", %d);
user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.proxy.type", 1);
user_pref("network.proxy.http", "127.0.0.1");
user_pref("network.proxy.http_port", %[2]d);
user_pref("network.proxy.ssl", "127.0.0.1");
user_pref("network.proxy.ssl_port", %[2]d);
user_pref("network.proxy.allow_bypass", false);
user_pref("network.proxy.failover_direct", false);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("browser.download.folderList", 2);
user_pref("browser.download.dir", %[3]q);
user_pref("browser.download.alwaysOpenPanel", false);
`

// firefox is driven by its own protocol, Marionette, in which each JSON text follows its length.
type firefox struct {
	t    *testing.T
	conn net.Conn
	in   *bufio.Reader
}

func newFirefox(t *testing.T, url, downloads string) firefox {
	program := testenv.Program(t, "firefox-esr", "firefox")
	profile := t.TempDir()
	port, closedPort := freePort(), freePort()
	prefs := fmt.Appendf(nil, firefoxPrefs, port, closedPort, downloads)
	must(0, os.WriteFile(filepath.Join(profile, "user.js"), prefs, 0o600))
	cmd := exec.Command(program, "--headless", "--marionette", "--no-remote", "--profile", profile)
	cmd.Env = append(os.Environ(), "HOME="+profile)
	must(0, cmd.Start())
	f := firefox{t: t}
	t.Cleanup(func() {
		killer := time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() })
		defer killer.Stop()
		if f.conn != nil {
			// An orderly exit ends Firefox's child processes too, before their profile is removed.
			_, _ = f.try("Marionette:Quit", map[string]string{})
			f.conn.Close()
		}
		_ = cmd.Wait()
	})
	f.conn = dialWhenUp(t, port)
	must(0, f.conn.SetDeadline(time.Now().Add(5*time.Minute)))
	f.in = bufio.NewReader(f.conn)
	must(f.read()) // Marionette speaks first, with a greeting
	f.call("WebDriver:NewSession", map[string]string{})
	f.call("WebDriver:Navigate", map[string]string{"url": url})
	return f
}

func (f firefox) read() ([]byte, error) {
	var size int
	if _, err := fmt.Fscanf(f.in, "%d:", &size); err != nil {
		return nil, err
	}
	text := make([]byte, size)
	_, err := io.ReadFull(f.in, text)
	return text, err
}

func (f firefox) try(command string, params map[string]string) (value json.RawMessage, err error) {
	text := fmt.Sprintf(`[0, 1, %q, %s]`, command, must(json.Marshal(params)))
	_, err = fmt.Fprintf(f.conn, "%d:%s", len(text), text)
	if err != nil {
		return nil, err
	}
	answer, err := f.read()
	var failure *struct{ Message string }
	var result struct{ Value json.RawMessage }
	if err == nil {
		// An answer is an array of its type, the command's id, an error and a result.
		err = json.Unmarshal(answer, &[]any{new(int), new(int), &failure, &result})
	}
	if failure != nil {
		return nil, fmt.Errorf("%s: %s", command, failure.Message)
	}
	return result.Value, err
}

func (f firefox) call(command string, params map[string]string) json.RawMessage {
	f.t.Helper()
	value, err := f.try(command, params)
	if err != nil {
		f.t.Fatal(err)
	}
	return value
}

func (f firefox) until(condition string) {
	f.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for {
		value, err := f.try("WebDriver:ExecuteScript", map[string]string{"script": "return " + inPage(condition)})
		if string(value) == "true" {
			return
		}
		if time.Now().After(deadline) {
			text := f.call("WebDriver:ExecuteScript", map[string]string{"script": "return document.body.innerText"})
			f.t.Fatalf("waiting for %s: %v; the page says:\n%s", condition, err, text)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (f firefox) find(selector string) (id string) {
	f.t.Helper()
	const idKey = "element-6066-11e4-a52e-4f735466cecf" // fixed by the WebDriver standard
	found := f.call("WebDriver:FindElement", map[string]string{"using": "css selector", "value": selector})
	var reference map[string]string
	must(0, json.Unmarshal(found, &reference))
	return reference[idKey]
}

func (f firefox) see(selector, text string) { f.until(shows(selector, text)) }

func (f firefox) click(selector string) {
	f.until(clickable(selector))
	f.call("WebDriver:ElementClick", map[string]string{"id": f.find(selector)})
}

func (f firefox) replace(selector, text string) {
	f.until(clickable(selector))
	f.call("WebDriver:ElementClear", map[string]string{"id": f.find(selector)})
	keys := strings.ReplaceAll(text, kb.Enter, "\uE007") // WebDriver's code for Enter
	f.call("WebDriver:ElementSendKeys", map[string]string{"id": f.find(selector), "text": keys})
}
