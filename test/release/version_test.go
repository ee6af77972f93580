package release

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// chartVersion returns the chart's default image tag.
func chartVersion(t *testing.T) string {
	chart, err := os.ReadFile("../../charts/external-dns-route53-webhook/Chart.yaml")
	require.NoError(t, err)
	return string(regexp.MustCompile(`(?m)^appVersion: (.*)`).FindSubmatch(chart)[1])
}

func TestTheChartItsImageAndTheChangelogAgree(t *testing.T) {
	notes, err := exec.Command("../../hack/notes.sh", chartVersion(t)).CombinedOutput()
	require.NoError(t, err, "%s", notes)
	require.NotEmpty(t, notes)
	require.NotRegexp(t, `(?m)^## `, string(notes))
	require.Error(t, exec.Command("../../hack/notes.sh", "v0.2.0").Run())

	values, err := os.ReadFile("../../charts/external-dns-route53-webhook/values.yaml")
	require.NoError(t, err)
	require.Regexp(t, `appVersion by default.\n +tag:\n`, string(values))
}
