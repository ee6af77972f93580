package bench

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/harness"
)

var (
	tableFile = flag.String("table", "", "run TestTable, and write its Markdown to this `file`")
	long      = flag.Bool("long", false, "also run the rows of TestStress that take more than a few seconds")
)

func TestMain(m *testing.M) {
	if control := os.Getenv(controlVariable); control != "" {
		fmt.Fprintln(os.Stderr, serveController(control, os.Getenv(webhookVariable), os.Getenv(workVariable)))
		os.Exit(1)
	}
	harness.Isolate()
	os.Exit(m.Run())
}
