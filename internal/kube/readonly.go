package kube

import (
	"cmp"
	"crypto/rand"
	"io"
	"log"
	"net/http"
	"net/http/httputil"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ReadOnly returns a proxy that passes reads on to the API server, and forbids all else. It writes a
// kubeconfig for the proxy at the URL. Only who can read that file can use it, since its path is a secret.
func (a Access) ReadOnly(url, kubeconfig string) (http.Handler, error) {
	config, err := a.config()
	if err != nil {
		return nil, err
	}
	server, _, urlErr := rest.DefaultServerUrlFor(config)
	transport, err := rest.TransportFor(config)
	if err := cmp.Or(urlErr, err); err != nil {
		return nil, err
	}
	proxy := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(server) },
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, describeFailure(err), http.StatusBadGateway)
		},
	}
	secret := "/" + rand.Text()
	reads := http.StripPrefix(secret, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.Header.Get("Upgrade") != "" {
			http.Error(w, "a plan writes nothing", http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	const name = "plan"
	return reads, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: url + secret}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name}},
		CurrentContext: name,
	}, kubeconfig)
}
