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

// firefoxPrefs keep it off the network: it resolves no name, and its proxy is a closed port.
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
	program, profile, port := testenv.Program(t, "firefox-esr", "firefox"), t.TempDir(), freePort()
	must(
		0,
		os.WriteFile(
			filepath.Join(profile, "user.js"),
			fmt.Appendf(nil, firefoxPrefs, port, freePort(), downloads),
			0o600,
		),
	)
	cmd := exec.Command(program, "--headless", "--marionette", "--no-remote", "--profile", profile)
	cmd.Env = append(os.Environ(), "HOME="+profile)
	must(0, cmd.Start())
	f := firefox{t: t}
	t.Cleanup(func() {
		defer time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		if f.conn != nil {
			_, _ = f.try(
				"Marionette:Quit",
				map[string]string{},
			) // so that its children end too, before their folder goes
			f.conn.Close()
		}
		_ = cmd.Wait()
	})
	f.conn = dialWhenUp(t, port)
	must(0, f.conn.SetDeadline(time.Now().Add(5*time.Minute)))
	f.in = bufio.NewReader(f.conn)
	must(f.read()) // its greeting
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
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		value, err := f.try("WebDriver:ExecuteScript", map[string]string{"script": "return " + inPage(condition)})
		if string(value) == "true" {
			return
		} else if time.Now().After(deadline) {
			f.t.Fatalf(
				"waiting for %s: %v; the page says:\n%s",
				condition,
				err,
				f.call("WebDriver:ExecuteScript", map[string]string{"script": "return document.body.innerText"}),
			)
		}
	}
}

func (f firefox) find(selector string) (id string) {
	f.t.Helper()
	var reference map[string]string
	must(
		0,
		json.Unmarshal(
			f.call("WebDriver:FindElement", map[string]string{"using": "css selector", "value": selector}),
			&reference,
		),
	)
	return reference["element-6066-11e4-a52e-4f735466cecf"] // as WebDriver names it
}

func (f firefox) see(selector, text string) { f.until(shows(selector, text)) }

func (f firefox) click(selector string) {
	f.until(clickable(selector))
	f.call("WebDriver:ElementClick", map[string]string{"id": f.find(selector)})
}

func (f firefox) replace(selector, text string) {
	f.until(clickable(selector))
	f.call("WebDriver:ElementClear", map[string]string{"id": f.find(selector)})
	f.call(
		"WebDriver:ElementSendKeys",
		map[string]string{"id": f.find(selector), "text": strings.ReplaceAll(text, kb.Enter, "\uE007")},
	)
}
