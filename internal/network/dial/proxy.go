// Package dial connects to a server as its config says: through its proxy, and trusting the certificates it names.
package dial

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/proxy"
)

// TCP connects to address. Unless via is empty, it goes through the proxy at that URL, which must have been validated.
// The proxy resolves the name.
func TCP(ctx context.Context, via, address string, timeout time.Duration) (*net.TCPConn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if via == "" {
		return direct(ctx, address)
	}
	proxyURL, _ := url.Parse(via)
	port, tunnel := "1080", socks
	if proxyURL.Scheme == "http" {
		port, tunnel = "80", connect
	}
	socket, err := direct(ctx, net.JoinHostPort(proxyURL.Hostname(), cmp.Or(proxyURL.Port(), port)))
	if err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	detach := context.AfterFunc(ctx, func() { socket.Close() })
	err = tunnel(socket, proxyURL.User, address)
	if !detach() {
		err = ctx.Err()
	}
	if err != nil {
		socket.Close()
		return nil, fmt.Errorf("proxy %s: %w", proxyURL.Host, err)
	}
	return socket, nil
}

func direct(ctx context.Context, address string) (*net.TCPConn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return socket.(*net.TCPConn), nil
}

// dialled stands in for a dialler, where the connection is already made.
type dialled struct{ net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.Conn, nil }

func socks(socket net.Conn, user *url.Userinfo, address string) error {
	var auth *proxy.Auth
	password, _ := user.Password()
	if user != nil {
		auth = &proxy.Auth{User: user.Username(), Password: password}
	}
	dialer, err := proxy.SOCKS5("tcp", socket.RemoteAddr().String(), auth, dialled{socket})
	if err == nil {
		_, err = dialer.Dial("tcp", address)
	}
	return err
}

// byteByByte reads one byte at a time, so that a buffered reader does not consume what follows a proxy's answer,
// such as a server's greeting.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:1]) }

func connect(socket net.Conn, user *url.Userinfo, address string) error {
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: address},
		Host:   address,
		Header: http.Header{},
	}
	password, _ := user.Password()
	if user != nil {
		credentials := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+credentials)
	}
	if err := request.Write(socket); err != nil {
		return err
	}
	unbuffered := byteByByte{io.LimitReader(socket, 64<<10)}
	answer, err := http.ReadResponse(bufio.NewReader(unbuffered), request) //nolint:bodyclose // its body is the tunnel
	if err == nil && answer.StatusCode/100 != 2 {
		err = fmt.Errorf("CONNECT %s: %d %s", address, answer.StatusCode, http.StatusText(answer.StatusCode))
	}
	return err
}

// Proxy returns the proxy function for an HTTP client. If via is empty, the environment's proxy applies.
func Proxy(via string) func(*http.Request) (*url.URL, error) {
	if via == "" {
		return http.ProxyFromEnvironment
	}
	u, _ := url.Parse(via)
	return http.ProxyURL(u)
}
