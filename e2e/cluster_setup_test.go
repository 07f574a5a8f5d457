package e2e

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	h "mcpbridge/e2e/harness"
)

const balancerConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  %s
}`

// clusterRedis is a real Redis that keeps its port and its data over a restart.
type clusterRedis struct {
	*h.Process
	address, dir string
}

func startClusterRedis(t *testing.T) *clusterRedis {
	t.Helper()
	needUnix(t)
	r := &clusterRedis{address: freeAddress(t).String(), dir: t.TempDir()}
	r.start(t)
	return r
}

func (r *clusterRedis) start(t *testing.T) {
	t.Helper()
	host, port, _ := net.SplitHostPort(r.address)
	r.Process = h.Spawn(t, h.Options{Args: []string{
		h.Program(t, "redis-server"), "--bind", host, "--port", port, "--dir", r.dir, "--appendonly", "yes", "--save", "",
	}})
	h.Eventually(t, "Redis to listen", func() bool {
		conn, err := net.Dial("tcp", r.address)
		return err == nil && conn.Close() == nil
	})
}

func (r *clusterRedis) url() string { return "redis://" + r.address }

// bridgeCluster is three bridges on one Redis, behind nginx as deploy/nginx.conf sets it up.
type bridgeCluster struct {
	redis *clusterRedis
	nodes []*h.Bridge
	// front is nginx, and a, b and c are the nodes. Each sends the user's token.
	front, a, b, c *h.Client
}

// tokensOnly is auth without identities, under which servers are shared by default and any node takes a call.
func tokensOnly() M { return M{"token": userToken, "adminToken": adminToken} }

// startCluster gives each node the fault server "f", whose tools have no prefix, besides any servers in the settings.
func startCluster(t *testing.T, settings M) *bridgeCluster {
	t.Helper()
	nginx, held := h.Program(t, "nginx"), holdPort(t)
	cluster, public := &bridgeCluster{redis: startClusterRedis(t)}, "http://"+held.Addr().String()
	oauth := M{"enabled": true, "redirectUris": []string{oauthHosted}}
	all := M{"publicUrl": public, "mcpServers": M{}, "auth": M{"token": userToken, "adminToken": adminToken, "keys": true, "oauth": oauth}}
	maps.Copy(all, settings)
	all["mcpServers"].(M)["f"] = h.Server(h.Fault(t), M{"prefix": ""})
	config, upstreams := h.Config(t, all), ""
	for range 3 {
		node := h.Start(t, "--config", config, "--redis", cluster.redis.url(), "--state-dir", t.TempDir())
		cluster.nodes = append(cluster.nodes, node)
		upstreams += "server " + strings.TrimPrefix(node.URL, "http://") + " fail_timeout=2s;"
	}
	shipped, err := os.ReadFile(h.Root("deploy", "nginx.conf"))
	h.Check(t, err)
	site := regexp.MustCompile(`(?s)server bridge-1:.*server bridge-2:.*?;`).ReplaceAllString(string(shipped), upstreams)
	site = strings.Replace(site, "listen 8080;", "listen "+held.Addr().String()+";", 1)
	file := h.File(t, "nginx.conf", fmt.Sprintf(balancerConfig, site))
	h.Check(t, held.Close())
	h.Spawn(t, h.Options{Args: []string{nginx, "-e", "stderr", "-p", filepath.Dir(file), "-c", file}})
	cluster.front = h.NewClient(t, public).As(userToken)
	cluster.a, cluster.b, cluster.c = cluster.nodes[0].As(userToken), cluster.nodes[1].As(userToken), cluster.nodes[2].As(userToken)
	h.Eventually(t, "nginx to answer", func() bool {
		reply, err := cluster.front.Go("GET", "/health", nil).Result()
		return err == nil && reply.Status == 200
	})
	return cluster
}

// run runs a parallel subtest with clients of its own.
func (k *bridgeCluster) run(t *testing.T, name string, test func(*testing.T, *bridgeCluster)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t, &bridgeCluster{k.redis, k.nodes, k.front.In(t), k.a.In(t), k.b.In(t), k.c.In(t)})
	})
}

func (k *bridgeCluster) each() []*h.Client { return []*h.Client{k.a, k.b, k.c} }

// newKey gives a key that every node knows.
func (k *bridgeCluster) newKey(t *testing.T) string {
	t.Helper()
	key := k.a.As(adminToken).Post(keysRoute, M{"name": "laptop"}).Want(200).Str("key")
	for _, node := range k.each() {
		h.Eventually(t, "the key to work", func() bool { return node.As(key).Get("/tools").Status == 200 })
	}
	return key
}

func sessionVia(node *h.Client, s *h.Session) *h.Client {
	return node.With(h.AcceptMCP, "Mcp-Session-Id: "+s.ID, "MCP-Protocol-Version: 2025-11-25")
}
