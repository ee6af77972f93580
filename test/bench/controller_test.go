package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/provider/aws"
	"sigs.k8s.io/external-dns/provider/webhook"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
)

// These variables make the test binary a controller in a process of its own.
const (
	controlVariable = "BENCH_CONTROL_ADDRESS"
	webhookVariable = "BENCH_WEBHOOK_URL" // if empty, it uses the in-tree provider
	workVariable    = "BENCH_WORKLOAD"
)

// once, as the control address, makes it sync once with some new names, and end.
const once = "once"

// These queries change what a sync wants.
const moved, nothing = "moved", "nothing"

// serveController runs external-dns's registry, planner and provider, and syncs when told to.
func serveController(address, webhookURL, workJSON string) error {
	var work workload
	if err := json.Unmarshal([]byte(workJSON), &work); err != nil {
		return err
	}
	for _, arg := range os.Args {
		if url, ok := strings.CutPrefix(arg, "--webhook-provider-url="); ok {
			webhookURL = url
		}
	}
	ctx, cfg, build := context.Background(), controllerConfig(owner), aws.New
	if webhookURL != "" {
		cfg.WebhookProviderURL, build = webhookURL, webhook.New
		cfg.WebhookProviderReadTimeout, cfg.WebhookProviderWriteTimeout = process.Patience/2, process.Patience/2
	}
	p, err := build(ctx, cfg, endpoint.NewDomainFilter(nil))
	if err != nil {
		return err
	}
	c, err := harness.NewController(cfg, p)
	if err != nil {
		return err
	}
	if address == once {
		_, err := c.Sync(ctx, work.wanted(namesAtOnce)...)
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	order := rand.New(rand.NewPCG(1, 1))
	mux.HandleFunc("/sync/{added}", func(w http.ResponseWriter, r *http.Request) {
		added, _ := strconv.Atoi(r.PathValue("added"))
		wanted := work.wanted(added)
		switch r.URL.RawQuery {
		case moved:
			for _, ep := range wanted {
				ep.Targets = endpoint.Targets{"203.0.113.1"}
			}
		case nothing:
			wanted = nil
		}
		order.Shuffle(len(wanted), reflect.Swapper(wanted)) // sources list in the order of a map
		if _, err := c.Sync(ctx, wanted...); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	return http.ListenAndServe(address, mux)
}

// controllerProcess is a running serveController.
type controllerProcess struct {
	*process.Process
	t   *testing.T
	url string
}

func startController(t *testing.T, simulatorURL, webhookURL string, w workload) controllerProcess {
	work, err := json.Marshal(w)
	require.NoError(t, err)
	self, err := os.Executable()
	require.NoError(t, err)
	address, err := process.FreeAddress()
	require.NoError(t, err)
	p, err := process.Start(self, append(harness.AWSEnv(simulatorURL, owner), controlVariable+"="+address, webhookVariable+"="+webhookURL, workVariable+"="+string(work)))
	require.NoError(t, err)
	t.Cleanup(p.Kill)
	c := controllerProcess{p, t, "http://" + address}
	require.NoError(t, p.AwaitURL(c.url+"/healthz"))
	return c
}

// sync wants the workload and so many more names. It returns how long that took.
func (c controllerProcess) sync(added int, query ...string) time.Duration {
	began := time.Now()
	_, err := process.Get(fmt.Sprintf("%s/sync/%d?%s", c.url, added, strings.Join(query, "")))
	require.NoError(c.t, err)
	return time.Since(began)
}
