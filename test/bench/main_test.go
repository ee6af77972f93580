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
	long      = flag.Bool("long", false, "also run the rows of TestSoakStress that take more than a few seconds")
)

func TestMain(m *testing.M) {
	if control := os.Getenv(controlVariable); control != "" {
		if err := serveController(control, os.Getenv(webhookVariable), os.Getenv(workVariable)); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	harness.Isolate()
	os.Exit(m.Run())
}
