package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"time"
)

// stream is the event stream of one session of the HTTP+SSE transport.
type stream struct {
	nc     net.Conn
	events *bufio.Reader
}

// openStreams gives each connection a session, and points it at that session's endpoint.
func openStreams(conns []*conn) error {
	for _, c := range conns {
		if err := c.openStream(); err != nil {
			return err
		}
		if err := c.handshake(); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) openStream() error {
	nc, err := net.DialTimeout("tcp", c.url.Host, c.timeout)
	if err != nil {
		return err
	}
	_ = nc.SetDeadline(time.Now().Add(c.timeout))
	const request = "GET %s HTTP/1.1\r\nHost: %s\r\nAccept: text/event-stream\r\n%s\r\n"
	if _, err := fmt.Fprintf(nc, request, c.url.RequestURI(), c.url.Host, c.headers); err != nil {
		return err
	}
	resp, err := http.ReadResponse(bufio.NewReader(nc), nil) //nolint:bodyclose // it is read until the program ends
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the stream got HTTP %d", resp.StatusCode)
	}
	c.stream = &stream{nc: nc, events: bufio.NewReaderSize(resp.Body, 64<<10)}
	endpoint, err := c.stream.next()
	if err != nil {
		return err
	}
	c.url, err = c.url.Parse(string(endpoint))
	return err
}

// next returns the data of the next event, which must be on one line.
func (s *stream) next() ([]byte, error) {
	for {
		line, err := s.events.ReadBytes('\n')
		if err != nil {
			return nil, err
		}
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			return bytes.TrimSpace(data), nil
		}
	}
}

// exchangeOverStream posts a request, and reads its response from the stream.
func (c *conn) exchangeOverStream(message []byte) (reply, error) {
	start := time.Now()
	_ = c.stream.nc.SetDeadline(start.Add(c.timeout))
	if _, err := c.post(message); err != nil {
		return reply{}, err
	}
	for {
		data, err := c.stream.next()
		if err != nil {
			return reply{}, err
		}
		c.took = time.Since(start)
		var r reply
		if err := json.Unmarshal(data, &r); err != nil || r.Method == "" {
			return r, err
		}
	}
}
