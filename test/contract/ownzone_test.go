package contract

import (
	"bytes"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

// TestOwnZoneIsLeftAsFound runs the suite as a user would against AWS, in a child
// process whose endpoint is a simulator.
func TestOwnZoneIsLeftAsFound(t *testing.T) {
	midway := sim.Match{Op: sim.OpChange, Skip: 12, Times: 1}
	for _, c := range []struct {
		name   string
		passes bool
		upset  func(s *sim.Sim, child func() *os.Process)
	}{
		{"passing", true, func(*sim.Sim, func() *os.Process) {}},
		{"failing", false, func(s *sim.Sim, _ func() *os.Process) { s.Inject(midway, sim.Fault{LoseReply: true}) }},
		{"interrupted", false, func(s *sim.Sim, child func() *os.Process) {
			s.When(sim.Match{Op: sim.OpListSets, Skip: 8, Times: 1}, func(sim.Call) sim.Fault {
				return sim.Fault{Hang: child().Signal(os.Interrupt) == nil}
			})
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := sim.New(sim.Options{})
			zone := s.AddZone("example.com")
			s.Put(zone, sim.Set("app.example.com", "A", 60, "192.0.2.1"), sim.Set("www.example.com", "A", 60, "192.0.2.2"))
			before := s.Sets(zone)
			server := httptest.NewServer(s.Handler())
			defer server.Close()

			var output bytes.Buffer
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^TestContract$")
			child.Stdout, child.Stderr = &output, &output
			child.Env = []string{
				zoneVariable + "=" + zone, rateVariable + "=1000", "AWS_ENDPOINT_URL=" + server.URL, "HOME=" + t.TempDir(),
				"AWS_ACCESS_KEY_ID=user", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_EC2_METADATA_DISABLED=true",
			}
			started := make(chan *os.Process, 1)
			c.upset(s, func() *os.Process { return <-started })
			require.NoError(t, child.Start())
			started <- child.Process
			err := child.Wait()

			assert.Equal(t, c.passes, err == nil, output.String())
			assert.Equal(t, before, s.Sets(zone))
			require.NotEmpty(t, s.Commits())
			root := regexp.MustCompile(`test sets below (preflight-[0-9a-f]{16}\.example\.com)`).FindStringSubmatch(output.String())
			require.NotNil(t, root, output.String())
			inside := regexp.MustCompile(`\.` + regexp.QuoteMeta(root[1]) + `\.$`)
			for _, batch := range s.Batches() {
				assert.Equal(t, "user", batch.Actor)
				for _, change := range batch.Changes {
					assert.Regexp(t, inside, *change.ResourceRecordSet.Name)
				}
			}
		})
	}
}
