package redis

import (
	"errors"
	"testing"
)

func TestASentinelURLThatWouldReadFromAReplicaIsRefused(t *testing.T) {
	for _, option := range []string{"route_randomly", "route_by_latency", "replica_only"} {
		if _, _, err := newClient("redis://127.0.0.1:1/0?master_name=a&"+option+"=true", nil); !errors.Is(err, errReplicas) {
			t.Errorf("%s gave %v", option, err)
		}
	}
}
