package harness

import (
	"context"
	"net"
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/route53"
)

// Pipe serves a handler over in-memory connections: real HTTP, on virtual time too.
type Pipe struct {
	Client *http.Client

	server *http.Server
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

// NewPipe starts serving. Call Shutdown when done.
func NewPipe(handler http.Handler) *Pipe {
	p := &Pipe{server: &http.Server{Handler: handler}, conns: make(chan net.Conn), closed: make(chan struct{})}
	p.Client = &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		select {
		case p.conns <- far:
			return near, nil
		case <-p.closed:
			return nil, net.ErrClosed
		}
	}}}
	go func() { _ = p.server.Serve(p) }()
	return p
}

// SDK returns the real SDK's client for the handler, with the actor as its key id and no retries.
func (p *Pipe) SDK(actor string) *route53.Client {
	return route53.New(route53.Options{
		Region: "us-east-1", BaseEndpoint: aws.String("http://127.0.0.1"), HTTPClient: p.Client, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(actor, "dummy", ""),
	})
}

// Shutdown closes the server and every connection.
func (p *Pipe) Shutdown() {
	_ = p.server.Close()
	_ = p.Close()
	p.Client.CloseIdleConnections()
}

// Accept implements net.Listener.
func (p *Pipe) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (p *Pipe) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

// Addr implements net.Listener.
func (p *Pipe) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }
