// Package e2e runs the sidecar's binary beside released external-dns binaries,
// a real kube-apiserver and moto. All of them are on loopback, and Route 53 is
// the simulator unless a test says otherwise.
//
// The tests need the build tag e2e, and the tools that make tools installs. Run them with make e2e.
package e2e
