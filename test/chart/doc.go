// Package chart tests the Helm chart and the values file for the official chart.
//
// The tests with the e2e tag need the tools of make tools. They install a chart
// on a real API server, and run the pod's containers as local processes against
// the Route 53 simulator. No kubelet takes part.
package chart
