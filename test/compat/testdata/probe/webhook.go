package main

import (
	"context"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/config"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/sidecar"
)

func init() {
	p := probeCommands(newParser(console{io.Discard, io.Discard}).Model.Node)
	cfg, err := config.ParseServe("--txt-owner-id=blue")
	if err != nil {
		panic(err)
	}
	s, err := sidecar.New(context.Background(), cfg, sidecar.World{})
	if err != nil {
		panic(err)
	}
	p.routes("--listen-address", s.Webhook())
	p.routes("--health-address", s.Health())
	p.metrics(s.Metrics.Registry, reflect.ValueOf(s.Metrics).Elem())
	p.printAndExit()
}

func (p probed) routes(listener string, handler http.Handler) {
	err := chi.Walk(handler.(chi.Routes), func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		p.Offers["route "+method+" "+route+" on "+listener] = ""
		return nil
	})
	if err != nil {
		panic(err)
	}
}

// metrics asks the registry for descriptions, because a scrape leaves out a
// metric that has no series yet. The type of such a one is that of its field.
func (p probed) metrics(registry *prometheus.Registry, fields reflect.Value) {
	kinds := map[string]string{}
	for field, value := range fields.Fields() {
		if kind, ok := strings.CutSuffix(field.Type.String(), "Vec"); ok && field.IsExported() {
			for name := range probeLabels(value.Interface().(prometheus.Collector)) {
				kinds[name] = strings.ToLower(strings.TrimPrefix(kind, "*prometheus."))
			}
		}
	}
	families, err := registry.Gather()
	if err != nil {
		panic(err)
	}
	for _, family := range families {
		kinds[family.GetName()] = strings.ToLower(family.GetType().String())
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				p.Offers["metric "+family.GetName()+": series with "+label.GetName()+"="+label.GetValue()] = ""
			}
		}
	}
	for name, labels := range probeLabels(registry) {
		p.Offers["metric "+name] = ""
		p.Offers["metric "+name+": type"] = kinds[name]
		for _, label := range labels {
			p.Offers["metric "+name+": label "+label] = ""
		}
	}
}

// probeLabels returns the labels of each metric. A description shows them only as text.
func probeLabels(collector prometheus.Collector) map[string][]string {
	descriptions := make(chan *prometheus.Desc)
	go func() {
		collector.Describe(descriptions)
		close(descriptions)
	}()
	form := regexp.MustCompile(`fqName: "(\w+)".*variableLabels: \{(.*)\}\}$`)
	labels := map[string][]string{}
	for description := range descriptions {
		match := form.FindStringSubmatch(description.String())
		labels[match[1]] = strings.FieldsFunc(match[2], func(r rune) bool { return r == ',' })
	}
	return labels
}
