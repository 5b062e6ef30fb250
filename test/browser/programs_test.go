package browser

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv"
)

func freePort() int {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func dialWhenUp(t *testing.T, port int) net.Conn {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil {
			return conn
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// daemon writes a program's files, and runs it until the test ends. It returns once the program listens on port.
func daemon(t *testing.T, dir string, files map[string]string, port int, cmd *exec.Cmd) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(0, os.WriteFile(path, []byte(text), 0o644))
		// Postfix waits before it reads a file that has only just changed, so each is dated a minute back.
		must(0, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute)))
	}
	must(0, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // unlike a kill, this lets the program end its children
		_ = cmd.Wait()
	})
	dialWhenUp(t, port).Close()
}

const nginxConfig = `
daemon off; master_process off; pid nginx.pid;
events {}
http {
	access_log off;
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	uwsgi_temp_path uwsgi;
	scgi_temp_path scgi;
	server {
		listen 127.0.0.1:%d ssl http2;
		ssl_certificate cert.pem; ssl_certificate_key key.pem;
		location /mail/ { proxy_pass %s/; client_max_body_size 40m; proxy_read_timeout 150s; }
	}
}`

// behindNginx puts nginx in front of a service, with TLS and a path prefix, and returns the service's new URL.
func behindNginx(t *testing.T, url string) string {
	dir, port := t.TempDir(), freePort()
	certificate := must(inbox.NewCertificate(time.Now().AddDate(0, 1, 0), "127.0.0.1"))
	files := map[string]string{
		"nginx.conf": fmt.Sprintf(nginxConfig, port, url),
		"cert.pem":   string(certificate.Cert),
		"key.pem":    string(certificate.Key),
	}
	nginx := testenv.Program(t, "nginx", "/usr/sbin/nginx")
	daemon(t, dir, files, port, exec.Command(nginx, "-p", dir, "-c", "nginx.conf", "-e", "error.log"))
	return fmt.Sprintf("https://127.0.0.1:%d/mail", port)
}

// This Postfix queues mail for example.com, and has nothing that would deliver it.
const (
	postfixMain = `compatibility_level = 3.6
queue_directory = %[1]s/queue
data_directory = %[1]s/data
meta_directory = %[1]s
maillog_file = %[1]s/log
maillog_file_prefixes = %[1]s
myhostname = mx.example.com
inet_protocols = ipv4
inet_interfaces = 127.0.0.1
smtpd_peername_lookup = no
alias_maps =
relay_domains = example.com
smtpd_client_event_limit_exceptions = 127.0.0.1
in_flow_delay = 0
`
	postfixMaster = `127.0.0.1:%d inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
rewrite unix - - n - - trivial-rewrite
proxymap unix - - n - - proxymap
postlog unix-dgram n - n - 1 postlogd
`
)

// startPostfix returns the port of a new Postfix, and a function that counts the mails which it has accepted.
func startPostfix(t *testing.T) (port int, queued func() int) {
	master := testenv.Program(t, "/usr/lib/postfix/sbin/master")
	if os.Geteuid() != 0 {
		testenv.Missing(t, "root, to start Postfix")
	}
	dir := must(os.MkdirTemp("", "postfix")) // Postfix's own user could not enter a t.TempDir
	port = freePort()
	t.Cleanup(func() { os.RemoveAll(dir) })
	must(0, os.Chmod(dir, 0o755))
	must(0, os.MkdirAll(dir+"/queue/pid", 0o755))
	owner := must(strconv.Atoi(must(user.Lookup("postfix")).Uid))
	for folder := range strings.FieldsSeq("data queue/incoming queue/private queue/public") {
		must(0, os.Mkdir(filepath.Join(dir, folder), 0o700))
		must(0, os.Chown(filepath.Join(dir, folder), owner, -1))
	}
	files := map[string]string{"main.cf": fmt.Sprintf(postfixMain, dir), "master.cf": fmt.Sprintf(postfixMaster, port)}
	// With -e, Postfix ends by itself after that many seconds, even if the test is killed.
	daemon(t, dir, files, port, exec.Command(master, "-c", dir, "-e", "600"))
	return port, func() int { return len(must(os.ReadDir(dir + "/queue/incoming"))) }
}

// cable is a TCP proxy in front of an SMTP server, with which a test can break connections.
type cable struct {
	port int
	// While cut is set, a connection ends as soon as either side sends anything.
	cut atomic.Bool
	// While deaf is set, a connection ends when the server accepts a mail, so that the client never hears of it.
	deaf atomic.Bool
}

func newCable(t *testing.T, to int) *cable {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	c := &cable{port: listener.Addr().(*net.TCPAddr).Port}
	var tasks sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		tasks.Wait()
	})
	tasks.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server := must(net.Dial("tcp", fmt.Sprint("127.0.0.1:", to)))
			tasks.Go(func() { c.carry(client, server) })
			tasks.Go(func() { c.carry(server, client) })
		}
	})
	return c
}

func (c *cable) carry(from, to io.ReadWriteCloser) {
	defer from.Close()
	defer to.Close()
	buffer := make([]byte, 4096)
	for {
		n, err := from.Read(buffer)
		if err != nil || c.cut.Load() {
			return
		}
		if c.deaf.Load() && bytes.Contains(buffer[:n], []byte("queued as")) {
			return
		}
		_, _ = to.Write(buffer[:n]) // if this fails, so does the read in the other direction, which closes both
	}
}
