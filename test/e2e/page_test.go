//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/process"
	sim "github.com/externaldnsroute53webhook/external-dns-route53-webhook/test/route53sim"
)

var pagesDir = flag.String("pages", "", "keep the doctor's pages, and screenshots of them, in this directory")

// probe shows the page in a frame, tries its filter and its button, and prints what it has seen.
const probe = `<body style="margin: 0"><iframe src="page.html" width="%d" height="3000" style="border: 0"></iframe><script>
document.querySelector("iframe").onload = event => {
  const page = event.target.contentDocument, filter = page.getElementById("filter");
  const shown = () => [...page.querySelectorAll("#records .row")].filter(row => row.offsetHeight > 0).length;
  const type = text => { filter.value = text; filter.dispatchEvent(new Event("input")); return shown(); };
  const seen = {
    first: shown(), filtered: type(" WWW.example.com. "), none: type("<b>"), again: type(""),
    images: page.images.length, asText: page.body.innerText.includes("<img src=x>"),
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    bars: [...page.querySelectorAll("#traffic .bar")[0].children].map(i => Math.round(10 * i.offsetWidth / i.parentNode.offsetWidth)),
    fetched: event.target.contentWindow.performance.getEntriesByType("resource").length,
  };
  page.querySelector("#records button").click();
  seen.more = shown();
  document.title = JSON.stringify(seen);
};
</script>`

func chromium(t *testing.T, args ...string) string {
	out, err := exec.CommandContext(t.Context(), "chromium", append([]string{
		"--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--allow-file-access-from-files", "--hide-scrollbars",
		"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + t.TempDir(),
	}, args...)...).Output()
	require.NoError(t, err, "run make tools")
	return string(out)
}

// fleet stores one weighted name and so many records in all.
func (w *world) fleet(records int) {
	zone := w.AddZone("example.org", sim.Quota(100_000))
	own := func(zone string, set sim.RecordSet, owner string) {
		claim := sim.Set("a-"+*set.Name, "TXT", 300, `"heritage=external-dns,external-dns/owner=`+owner+`"`)
		claim.SetIdentifier, claim.Weight = set.SetIdentifier, set.Weight
		w.Put(zone, set, claim)
	}
	www := sim.Set("www.example.com", "A", 300, ip1)
	own(w.zone, sim.Weighted(www, "<img src=x>", 80), "prod-eu")
	own(w.zone, sim.Weighted(www, "canary", 20), "prod-us")
	w.Put(w.zone, sim.Set("an-old-name-that-is-far-too-long-to-fit-on-a-phone.internal.example.com", "A", 300, ip2))
	owners := []string{"prod-eu", "prod-us", "staging", "prod-ap"}
	for i := range records - 3 {
		set := sim.Set(fmt.Sprintf("x%d.example.org", i), "A", 300, ip1)
		switch {
		case i < 120:
			set.Name = new(fmt.Sprintf("x%d.example.org", i/3))
			own(zone, sim.Weighted(set, fmt.Sprint("m", i%3), int64(i*37%100)), owners[i%3])
		case i%500 == 0:
			w.Put(zone, set)
		default:
			own(zone, set, owners[i%4])
		}
	}
}

func TestTheDoctorsPageInABrowser(t *testing.T) {
	t.Parallel()
	for _, records := range []int{3, 10_000} {
		w, dir := newWorld(t), t.TempDir()
		w.fleet(records)
		if *pagesDir != "" {
			dir = filepath.Join(*pagesDir, fmt.Sprint(records))
			require.NoError(t, os.MkdirAll(dir, 0o700))
		}
		binary, err := process.Build()
		require.NoError(t, err)
		doctor := exec.CommandContext(t.Context(), binary, "doctor", "--output=html", "--aws-requests-per-second=1000")
		doctor.Env = w.env("reader")
		page, err := doctor.Output()
		require.EqualError(t, err, "exit status 1")
		require.NoError(t, os.WriteFile(dir+"/page.html", page, 0o600))
		for _, width := range []int{360, 1280} {
			require.NoError(t, os.WriteFile(dir+"/probe.html", fmt.Appendf(nil, probe, width), 0o600))
			title := regexp.MustCompile(`<title>(.*)</title>`).FindStringSubmatch(chromium(t, "--dump-dom", "file://"+dir+"/probe.html"))
			require.NotNil(t, title, "the page's script has failed")
			require.JSONEq(t, fmt.Sprintf(`{"first": %d, "again": %[1]d, "more": %d, "filtered": 2, "none": 0,
				"images": 0, "asText": true, "overflows": false, "bars": [8, 2], "fetched": 0}`, min(records, 12), min(records, 60)),
				html.UnescapeString(title[1]), "%d records, %d pixels", records, width)
			if *pagesDir != "" {
				chromium(t, fmt.Sprintf("--screenshot=%s/%d.png", dir, width), fmt.Sprintf("--window-size=%d,3000", width), "file://"+dir+"/probe.html")
			}
		}
	}
}
