package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
)

func (w *workload) fileContent() string { return cmp.Or(w.bigText, "hello") }

// storeFiles gives each connection a file of its own.
func (w *workload) storeFiles(conns []*conn) error {
	for i, c := range conns {
		c.url = c.url.JoinPath(strconv.Itoa(i) + ".txt")
		if err := w.putFile(c, 0); err != nil {
			return err
		}
	}
	return nil
}

func (w *workload) putFile(c *conn, _ int64) error {
	content := w.fileContent()
	if _, err := c.request(http.MethodPut, "", []byte(content)); err != nil {
		return err
	}
	var stored struct{ Size int }
	if json.Unmarshal(c.body.Bytes(), &stored) != nil || stored.Size != len(content) {
		return fmt.Errorf("wrong reply to an upload of %d bytes: %.120s", len(content), c.body.Bytes())
	}
	return nil
}

func (w *workload) getFile(c *conn, _ int64) error {
	if _, err := c.request(http.MethodGet, "", nil); err != nil {
		return err
	}
	if c.body.String() != w.fileContent() {
		return fmt.Errorf("wrong content: %.120s", c.body.Bytes())
	}
	return nil
}
