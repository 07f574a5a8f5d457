package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const protocolVersion = "2025-11-25"

// conn is one HTTP/1.1 connection. It bypasses http.Transport to leave as much
// CPU as possible to the server under test.
type conn struct {
	url     *url.URL
	headers string // extra header lines, each ending in CRLF
	timeout time.Duration

	nc   net.Conn
	r    *bufio.Reader
	req  []byte
	body bytes.Buffer
	took time.Duration // of the last request, up to its reply's last byte
	// stream carries the replies under the HTTP+SSE transport, and is otherwise nil.
	stream *stream
}

func (c *conn) close() {
	if c.nc != nil {
		_ = c.nc.Close()
		c.nc = nil
	}
}

func (c *conn) post(payload []byte) (http.Header, error) {
	return c.request(http.MethodPost, "", payload)
}

// request sends payload, with header lines of its own, and reads the whole reply into c.body.
func (c *conn) request(method, headers string, payload []byte) (h http.Header, err error) {
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	if c.nc == nil {
		c.nc, err = net.DialTimeout("tcp", c.url.Host, c.timeout)
		if err != nil {
			return nil, err
		}
		c.r = bufio.NewReader(c.nc)
	}
	start := time.Now()
	_ = c.nc.SetDeadline(start.Add(c.timeout))
	c.req = fmt.Appendf(c.req[:0], "%s %s HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\n"+
		"Accept: application/json, text/event-stream\r\n%s%sContent-Length: %d\r\n\r\n%s",
		method, c.url.RequestURI(), c.url.Host, c.headers, headers, len(payload), payload)
	_, err = c.nc.Write(c.req)
	if err != nil {
		return nil, err
	}
	resp, err := http.ReadResponse(c.r, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	c.body.Reset()
	_, err = io.Copy(&c.body, resp.Body)
	if err != nil {
		return nil, err
	}
	c.took = time.Since(start)
	if resp.Close {
		c.close()
	}
	if resp.StatusCode/100 != 2 {
		return nil, fmt.Errorf("HTTP %d: %.120s", resp.StatusCode, c.body.Bytes())
	}
	return resp.Header, nil
}

type reply struct {
	ID     json.RawMessage
	Method string
	Error  json.RawMessage
	Result result
}

type result struct {
	ProtocolVersion string
	ResultType      string
	IsError         bool
	Content         []struct{ Text string }
	Tools           []struct{}
}

// decode returns the JSON-RPC response in a JSON or event-stream body.
func decode(h http.Header, body []byte) (r reply, err error) {
	if !strings.HasPrefix(h.Get("Content-Type"), "text/event-stream") {
		err = json.Unmarshal(body, &r)
		return r, err
	}
	var data []byte
	for line := range bytes.Lines(body) {
		line = bytes.TrimRight(line, "\r\n")
		if d, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			data = append(data, bytes.TrimSpace(d)...)
		} else if len(line) == 0 && len(data) > 0 {
			err = json.Unmarshal(data, &r)
			if err != nil || r.Method == "" {
				return r, err
			}
			r, data = reply{}, data[:0] // a notification: keep looking
		}
	}
	return r, errors.New("event stream ended without a response")
}

func (c *conn) exchange(message []byte) (reply, http.Header, error) {
	if c.stream != nil {
		r, err := c.exchangeOverStream(message)
		return r, nil, err
	}
	h, err := c.post(message)
	if err != nil {
		return reply{}, nil, err
	}
	r, err := decode(h, c.body.Bytes())
	return r, h, err
}

func (c *conn) rpc(id int64, method, params string) (reply, http.Header, error) {
	r, h, err := c.exchange(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"%s","params":%s}`, id, method, params))
	switch {
	case err != nil:
	case r.Error != nil:
		err = fmt.Errorf("JSON-RPC error %.120s", r.Error)
	case string(r.ID) != strconv.FormatInt(id, 10):
		err = fmt.Errorf("wrong id: sent %d, got %s", id, r.ID)
	}
	return r, h, err
}

// handshake opens a session and sets the headers that later requests need.
func (c *conn) handshake() error {
	const params = `{"protocolVersion":"` + protocolVersion + `","capabilities":{},"clientInfo":{"name":"loadgen","version":"1"}}`
	r, h, err := c.rpc(0, "initialize", params)
	if err != nil {
		return err
	}
	c.headers += "Mcp-Protocol-Version: " + r.Result.ProtocolVersion + "\r\n"
	if sid := h.Get("Mcp-Session-Id"); sid != "" {
		c.headers += "Mcp-Session-Id: " + sid + "\r\n"
	}
	_, err = c.post([]byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	return err
}
