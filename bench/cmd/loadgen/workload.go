package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
)

const (
	modernVersion = "2026-07-28"
	modernMeta    = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"` + modernVersion + `",` +
		`"io.modelcontextprotocol/clientInfo":{"name":"loadgen","version":"1"},"io.modelcontextprotocol/clientCapabilities":{}}`
)

// keyPrefix keeps this run's idempotency keys apart from those of another.
var keyPrefix = rand.Text()

// workload is what is asked for, and how.
type workload struct {
	rest, modern, sse, function, keyed bool
	prefix                             string
	bigText                            string // what the tool big must return; empty calls echo
	listed                             int
	fileMethod                         string
}

func (w *workload) tool() string {
	if w.bigText != "" {
		return w.prefix + "big"
	}
	return w.prefix + "echo"
}

// prepare gives the connections the headers, sessions or files that they need.
func (w *workload) prepare(conns []*conn) error {
	switch {
	case w.fileMethod != "":
		return w.storeFiles(conns)
	case w.sse:
		return openStreams(conns)
	case w.rest || w.function:
	case w.modern:
		conns[0].headers += "Mcp-Protocol-Version: " + modernVersion + "\r\nMcp-Method: tools/call\r\nMcp-Name: " + w.tool() + "\r\n"
	default:
		if err := conns[0].handshake(); err != nil {
			return err
		}
	}
	for _, c := range conns {
		c.headers = conns[0].headers
	}
	return nil
}

// operation returns the function that makes one request and verifies its reply.
func (w *workload) operation() func(c *conn, id int64) error {
	switch {
	case w.fileMethod == http.MethodPut:
		return w.putFile
	case w.fileMethod != "":
		return w.getFile
	case w.listed > 0:
		return w.list
	}
	return w.call
}

func (w *workload) call(c *conn, id int64) error {
	want := "hello-" + strconv.FormatInt(id, 10)
	arguments := `{"message":"` + want + `"}`
	if w.bigText != "" {
		want, arguments = w.bigText, `{"bytes":`+strconv.Itoa(len(w.bigText))+`}`
	}
	got, err := w.send(c, id, arguments)
	if err == nil && (got.IsError || len(got.Content) != 1 || got.Content[0].Text != want) {
		err = fmt.Errorf("wrong result for %s: %.120s", arguments, c.body.Bytes())
	}
	return err
}

func (w *workload) send(c *conn, id int64, arguments string) (got result, err error) {
	if !w.rest && !w.function {
		meta := ""
		if w.modern {
			meta = modernMeta
		}
		r, _, err := c.rpc(id, "tools/call", `{"name":"`+w.tool()+`","arguments":`+arguments+meta+`}`)
		if err == nil && w.modern && r.Result.ResultType != "complete" {
			err = fmt.Errorf("not a complete %s result: %.120s", modernVersion, c.body.Bytes())
		}
		return r.Result, err
	}
	key := ""
	if w.keyed {
		key = "Idempotency-Key: " + keyPrefix + strconv.FormatInt(id, 10) + "\r\n"
	}
	_, err = c.request(http.MethodPost, key, []byte(arguments))
	if err != nil {
		return got, err
	}
	if w.function { // the reply is the text alone
		got.Content = make([]struct{ Text string }, 1)
		err = json.Unmarshal(c.body.Bytes(), &got.Content[0].Text)
		return got, err
	}
	err = json.Unmarshal(c.body.Bytes(), &got)
	return got, err
}

func (w *workload) list(c *conn, id int64) error {
	got, err := w.fetchList(c, id)
	if err == nil && len(got.Tools) != w.listed {
		err = fmt.Errorf("listed %d tools, not %d", len(got.Tools), w.listed)
	}
	return err
}

func (w *workload) fetchList(c *conn, id int64) (got result, err error) {
	if !w.rest && !w.function {
		r, _, err := c.rpc(id, "tools/list", "{}")
		return r.Result, err
	}
	_, err = c.request(http.MethodGet, "", nil)
	if err != nil {
		return got, err
	}
	if w.function { // the reply is the list alone
		err = json.Unmarshal(c.body.Bytes(), &got.Tools)
		return got, err
	}
	err = json.Unmarshal(c.body.Bytes(), &got)
	return got, err
}
