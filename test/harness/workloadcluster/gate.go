package workloadcluster

import (
	"context"
	"net"
	"sync"

	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
)

// A Gate is a way to the API server that a test can cut.
type Gate struct {
	listener net.Listener

	mu    sync.Mutex
	cut   bool
	conns map[net.Conn]bool
}

// NewGate returns an open Gate on a port of its own, so that cutting it disturbs no other test.
func NewGate(ctx context.Context) (*Gate, error) {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	g := &Gate{listener: l, conns: map[net.Conn]bool{}}
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go g.pass(conn)
		}
	}()
	return g, nil
}

// URL returns the API server's URL through the Gate.
func (g *Gate) URL() string { return "https://" + g.listener.Addr().String() }

func (g *Gate) pass(conn net.Conn) {
	g.mu.Lock()
	if g.cut {
		_ = conn.Close()
	}
	g.conns[conn] = true
	g.mu.Unlock()

	controlplane.Splice(conn, controlplane.WorkloadAPIAddress)

	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.conns, conn)
}

// Cut closes every connection, and each new one, until restore is called.
func (g *Gate) Cut() (restore func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cut = true
	for conn := range g.conns {
		_ = conn.Close()
	}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.cut = false
	}
}

// Close cuts the Gate for good.
func (g *Gate) Close() error {
	g.Cut()
	return g.listener.Close()
}
