package browser

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/mailpool/mailpool/internal/testenv"
)

// browser is a tab of a real Chromium. It fails the test if the page writes to
// the console, or requests anything that is not the service's.
type browser struct {
	t   *testing.T
	ctx context.Context
	// refusals is set by a test that expects requests to fail. The console may then report them.
	refusals *atomic.Bool
}

func (s *service) browse(language string, width int64) browser {
	return visit(s.t, s.url, language, width)
}

func visit(t *testing.T, url, language string, width int64) browser {
	b := newBrowser(t, language, url)
	b.do(chromedp.EmulateViewport(width, 900), chromedp.Navigate(url))
	return b
}

// savingTo makes the browser save its downloads in a folder.
func (b browser) savingTo(folder string) browser {
	params := cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: folder}
	must(chromedp.Call(b.ctx, cdpbrowser.SetDownloadBehavior, params))
	return b
}

func newBrowser(t *testing.T, language, origin string) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.DisableGPU,
		chromedp.Flag("accept-lang", language),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("ignore-certificate-errors", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	ctx, giveUp := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var watchers sync.WaitGroup
	var refusals atomic.Bool
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		giveUp()
		watchers.Wait()
	})

	console := chromedp.Console(ctx)
	requests := chromedp.Events(ctx, network.RequestWillBeSent)
	watchers.Go(func() {
		for message, err := range console {
			if err != nil || message.Type == chromedp.ConsoleDebug {
				continue
			}
			// The preview's sandbox writes to the console when it stops a mail's script.
			stoppedScript := strings.HasPrefix(message.Text, "Blocked script execution")
			expectedRefusal := refusals.Load() && strings.HasPrefix(message.Text, "Failed to load resource")
			if !stoppedScript && !expectedRefusal {
				t.Errorf("console %s: %s (%s)", message.Type, message.Text, message.URL)
			}
		}
	})
	watchers.Go(func() {
		for sent, err := range requests {
			if err != nil {
				continue
			}
			url := sent.Request.URL
			if !strings.HasPrefix(url, origin) && !strings.HasPrefix(url, "data:") {
				t.Errorf("the page requested %s", url)
			}
		}
	})
	return browser{t, ctx, &refusals}
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

// inPage wraps a condition in JavaScript so that it can use two names: $ finds an
// element of the page, and mail is the document in the preview's frame.
func inPage(condition string) string {
	const script = `(($, mail) => Boolean(%s))(
		(selector) => document.querySelector(selector),
		document.querySelector("iframe")?.contentDocument,
	)`
	return fmt.Sprintf(script, condition)
}

func shows(selector, text string) string {
	return fmt.Sprintf("$(%q)?.checkVisibility() && $(%[1]q).innerText.includes(%q)", selector, text)
}

// clickable also waits for a closed dialog to be removed. That takes a frame, in which the page still
// counts the dialog's action as under way, and would refuse the next one.
func clickable(selector string) string {
	const condition = `!$("dialog:not([open])") && $(%q)?.checkVisibility() && !$(%[1]q).matches(":disabled")`
	return fmt.Sprintf(condition, selector)
}

// until waits for a condition in JavaScript to be true.
func (b browser) until(condition string) {
	b.t.Helper()
	poll := chromedp.Poll[bool](
		inPage(condition),
		chromedp.WithPollingInterval(20*time.Millisecond),
		chromedp.WithPollingTimeout(30*time.Second),
	)
	_, err := chromedp.Run(b.ctx, poll)
	// Chromium answers with the code -32000 while the page is reloading.
	for err != nil && strings.Contains(err.Error(), "(-32000)") {
		_, err = chromedp.Run(b.ctx, poll)
	}
	if err != nil {
		text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.t.Fatalf("waiting for %s: %v; the page says:\n%s", condition, err, text)
	}
}

// see waits for an element to show a text.
func (b browser) see(selector, text string) {
	b.t.Helper()
	b.until(shows(selector, text))
}

func (b browser) click(selector string) {
	b.t.Helper()
	b.until(clickable(selector))
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// press types on the keyboard, at whatever has the focus.
func (b browser) press(keys ...string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// replace types over what a field holds.
func (b browser) replace(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("$(%q) && ($(%[1]q).focus(), $(%[1]q).select(), true)", selector))
	b.press(text)
}
