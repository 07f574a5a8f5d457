//go:build linux

package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	h "mcpbridge/e2e/harness"
)

const soakUsers = 12

// crowd is many users of one bridge, which is killed again and again. Each mark starts with its user's name.
type crowd struct {
	*soak
	url  string
	keys map[string]string
	// ended counts the calls by their endings.
	ended sync.Map
}

// TestSoakWithManyUsers makes a twentieth as many calls as TestSoak, each of which takes several requests.
func TestSoakWithManyUsers(t *testing.T) {
	t.Parallel()
	s := &soak{
		t: t, seed: uint64(soakSetting(t, "SOAK_SEED", 1)), calls: make([]soakCall, soakSetting(t, "SOAK_CALLS", 20_000)/20),
		marks: filepath.Join(t.TempDir(), "marks"), web: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}},
	}
	library := h.Fault(t, "-library", "l", "-mark-file", s.marks)
	s.config = h.Config(t, M{
		"auth": M{"keys": true, "adminToken": adminToken}, "maxInflight": 200, "maxStreams": 200, "maxSessions": 50, "drainTimeout": "0s",
		"mcpServers": M{"own": h.Server(library), "common": h.Server(library, M{"scope": "shared"})},
	})
	b := h.Start(t, "--config", s.config)
	c := &crowd{soak: s, url: b.URL, keys: map[string]string{"greedy": issueKey(b, M{"name": "greedy"})}}
	for n := range soakUsers {
		c.keys[fmt.Sprintf("user%02d", n)] = issueKey(b, M{"name": "modest"})
	}
	background, stop := context.WithCancel(t.Context())
	var modest, others sync.WaitGroup
	for user := range c.keys {
		if user == "greedy" {
			others.Go(func() { c.grab(background) })
			continue
		}
		modest.Go(func() { c.keepCallingAs(user) })
		others.Go(func() { c.listenAs(background, user) })
	}
	kills, dice := 0, s.dice(-1)
	for due := int64(0); s.running(); time.Sleep(5 * time.Millisecond) {
		if s.next.Load() > due+int64(min(len(s.calls)/8, 500)) {
			time.Sleep(time.Duration(dice.IntN(100)) * time.Millisecond)
			b.Signal(os.Kill)
			b.Wait(t)
			b = h.Start(t, "--config", s.config, "--port", c.url[strings.LastIndex(c.url, ":")+1:])
			kills, due = kills+1, s.next.Load()
		}
	}
	modest.Wait()
	stop()
	others.Wait()
	t.Logf("seed %d: %d kills", s.seed, kills)
	c.checkEndings()
}

// request tries until a bridge answers.
func (c *crowd) request(ctx context.Context, user, method, path, body string, headers ...string) *http.Response {
	for ctx.Err() == nil {
		request, _ := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+c.keys[user])
		for i := 0; i < len(headers); i += 2 {
			request.Header.Set(headers[i], headers[i+1])
		}
		if response, err := c.web.Do(request); err == nil {
			return response
		}
		time.Sleep(50 * time.Millisecond)
	}
	return nil
}

var userName = regexp.MustCompile(`user\d\d|greedy`)

func (c *crowd) wantOnlyOwn(user, heard string) {
	for _, name := range userName.FindAllString(heard, -1) {
		if name != user {
			c.fault("%s heard %s", user, heard)
		}
	}
}

type soakDocument struct {
	ID, Status string
	Version    int64
	Requests   map[string]any
	Error      struct{ Code, Detail string }
}

// document makes a modest user's request, which must be answered with a call's document.
func (c *crowd) document(ctx context.Context, user, method, path, body string, headers ...string) (d soakDocument, ok bool) {
	for {
		response := c.request(ctx, user, method, path, body, headers...)
		if response == nil {
			c.fault("%s %s got no answer", method, path)
			return d, false
		}
		text, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if err != nil {
			continue
		}
		c.wantOnlyOwn(user, string(text))
		if response.StatusCode == http.StatusConflict && strings.HasSuffix(path, "/input") { // a restart has ended the question
			method, path = "GET", strings.TrimSuffix(path, "/input")
			continue
		}
		if response.StatusCode >= 300 || json.Unmarshal(text, &d) != nil {
			c.fault("%s: %s %s gave %d %s", user, method, path, response.StatusCode, text)
			return d, false
		}
		return d, true
	}
}

func (c *crowd) keepCallingAs(user string) {
	tools := []string{"own__chat", "own__ask", "common__chat", "common__late"}
	for n := int(c.next.Add(1) - 1); n < len(c.calls) && !c.t.Failed(); n = int(c.next.Add(1) - 1) {
		ctx, cancel := context.WithTimeout(c.t.Context(), h.Patience)
		mark, dice := fmt.Sprintf("%s-%d", user, n), c.dice(n)
		d, ok := c.document(ctx, user, "POST", "/tools/"+tools[dice.IntN(len(tools))],
			fmt.Sprintf(`{"text":%q,"ms":%d}`, mark, dice.IntN(100)),
			"Prefer", "respond-async", "Idempotency-Key", mark, "X-Connection-Id", "tab")
		for ok && (d.Status == "running" || d.Status == "input_required") {
			method, path, body := "GET", fmt.Sprintf("/calls/%s?wait=30s&after=%d", d.ID, d.Version), ""
			for key := range d.Requests {
				method, path = "POST", "/calls/"+d.ID+"/input"
				body = fmt.Sprintf(`{"responses":{%q:{"action":"accept","content":{"answer":%q}}}}`, key, mark)
			}
			d, ok = c.document(ctx, user, method, path, body)
		}
		if strings.Contains(d.Error.Detail, "did not run") {
			d.Status = "unsent"
		} else if ok && d.Status != "completed" && !strings.Contains(d.Error.Detail, "may have run") {
			c.fault("%s ended as %+v", mark, d)
		}
		c.ended.Store(mark, d.Status)
		cancel()
	}
}

func (c *crowd) listenAs(ctx context.Context, user string) {
	for {
		response := c.request(ctx, user, "GET", "/events/tab", "")
		if response == nil {
			return
		}
		if response.StatusCode != http.StatusOK {
			c.fault("%s was refused a stream", user)
		}
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			c.wantOnlyOwn(user, lines.Text())
		}
		_ = response.Body.Close()
	}
}

// grab takes all the requests, background calls, streams and sessions that it can get.
func (c *crowd) grab(ctx context.Context) {
	const slow = `{"text":"greedy","ms":600000}`
	var grabbers sync.WaitGroup
	for n := range 500 {
		grabbers.Go(func() {
			for ctx.Err() == nil {
				var response *http.Response
				switch {
				case n < 220:
					response = c.request(ctx, "greedy", "POST", "/tools/common__chat", slow)
				case n < 440:
					response = c.request(ctx, "greedy", "GET", fmt.Sprint("/events/", n), "")
				case n < 490:
					response = c.request(ctx, "greedy", "POST", "/tools/own__chat", slow, "Prefer", "respond-async")
				default:
					response = c.request(ctx, "greedy", "POST", "/mcp", h.JSON(c.t, h.Initialize("2025-11-25", nil)))
				}
				if response != nil {
					_, _ = io.Copy(io.Discard, response.Body)
					_ = response.Body.Close()
					if response.StatusCode == http.StatusServiceUnavailable {
						c.ended.Store("greedy", "refused")
					}
				}
				time.Sleep(time.Second)
			}
		})
	}
	grabbers.Wait()
}

func (c *crowd) checkEndings() {
	recorded, err := os.ReadFile(c.marks)
	h.Check(c.t, err)
	runs, endings := map[string]int{}, map[any]int{}
	for _, mark := range strings.Fields(string(recorded)) {
		runs[mark]++
	}
	for mark, ending := range c.ended.Range {
		endings[ending]++
		count := runs[mark.(string)]
		if mark != "greedy" && (count > 1 || count == 0 && ending == "completed" || count > 0 && ending == "unsent") {
			c.fault("%s ended as %s, and ran %d times", mark, ending, count)
		}
	}
	c.t.Logf("endings: %v", endings)
	if endings["failed"]+endings["unsent"] == 0 || endings["refused"] == 0 || endings["completed"] < len(c.calls)*8/10 {
		c.t.Error("a kill must catch a call, the greedy user must be refused, and four calls in five must complete")
	}
}
